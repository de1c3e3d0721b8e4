<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\NeuralNetwork;

use Talario\Dataset;
use Talario\Internal\Estimators\Base\Matrix;
use Talario\Internal\Estimators\Base\Model;
use Talario\NN\Module;
use Talario\Optim\Adam;

/**
 * A model that is a neural network. `NetworkTrainer` trains a fresh copy in place, and it never changes after that.
 *
 * @internal
 */
interface NeuralModel extends Model
{
    /** Takes rows of `inputs()`, and returns a tensor of shape [rows, outputs]. */
    public function network(): Module;

    public function inputs(Dataset $data): Matrix;

    /** How many epochs the weights have had. */
    public function iterations(): int;

    /**
     * Adam for the network's parameters, with the state that `partialFit` left, if any.
     *
     * @param float $penalty the estimator's `alpha` or `weightDecay`
     * @param float $batchSize the mean number of rows in a batch
     */
    public function optimizer(float $learningRate, float $penalty, float $batchSize): Adam;

    /** @param ?Adam $optimizer whose state to keep for `partialFit`; it is twice the size of the weights */
    public function trained(int $epochs, ?Adam $optimizer): static;
}
