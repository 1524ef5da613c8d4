#include "model/losses/loss.hpp"

namespace proa::model {

// Each of these is defined in a file of its own in this folder.
std::unique_ptr<Loss> make_cross_entropy(double label_smoothing, double z_loss);
std::unique_ptr<Loss> make_squared_error();
std::unique_ptr<Loss> with_distillation(std::unique_ptr<Loss> loss, const TeacherLoss& settings);
std::unique_ptr<Loss> with_r_drop(std::unique_ptr<Loss> loss, double alpha);

std::unique_ptr<Loss> make_loss(Prediction prediction, const ModelConfig& model) {
  if (prediction == Prediction::score) return make_squared_error();
  if (prediction == Prediction::label) return make_cross_entropy(0, 0);
  std::unique_ptr<Loss> loss = make_cross_entropy(model.label_smoothing, model.z_loss);
  if (model.teacher_loss.weight > 0) loss = with_distillation(std::move(loss), model.teacher_loss);
  if (model.training_copies() > 1) loss = with_r_drop(std::move(loss), model.r_drop);
  return loss;
}

}  // namespace proa::model
