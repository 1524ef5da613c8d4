# Your site's settings, for every script in this folder. Edit this file, or export the variables.
# shellcheck shell=bash

# Load what proa was built with, such as: module load gcc openmpi hdf5 cuda

: "${PROA_CPU:=${PROA:-build/proa}}"
: "${PROA_GPU:=${PROA:-build-cuda/proa}}"

# mpirun, or srun, which needs Slurm's PMIx plugin (srun --mpi=list).
: "${PROA_LAUNCHER:=mpirun}"

# Slurm reads the account and partition before any script runs. Export SBATCH_ACCOUNT and
# SBATCH_PARTITION in your shell's profile, or pass them to sbatch.
