#include "model/losses/loss.hpp"

namespace proa::model {

// Each of these is defined in a file of its own in this folder.
std::unique_ptr<Loss> make_cross_entropy(double label_smoothing);
std::unique_ptr<Loss> make_squared_error();

std::unique_ptr<Loss> make_loss(Prediction prediction, const ModelConfig& model) {
  if (prediction == Prediction::score) return make_squared_error();
  return make_cross_entropy(prediction == Prediction::token ? model.label_smoothing : 0);
}

}  // namespace proa::model
