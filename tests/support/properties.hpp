#pragma once

#include <gtest/gtest.h>
// This one does not include GoogleTest itself.
#include <rapidcheck/gtest.h>
