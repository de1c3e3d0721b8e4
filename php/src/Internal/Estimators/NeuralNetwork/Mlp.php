<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\NeuralNetwork;

use Closure;
use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Estimators\Base\DenseMatrix;
use Talario\Internal\Estimators\Base\Matrix;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Estimators\Base\Scaling;
use Talario\Internal\Estimators\Base\Spans;
use Talario\Internal\Estimators\Base\SparseMatrix;
use Talario\Internal\Support\Check;
use Talario\NN\Module;
use Talario\Optim\Adam;
use Talario\Tensor;

/**
 * A multi-layer perceptron on standardised columns.
 *
 * @internal
 * @psalm-type Moments = array{means: list<Tensor>, squares: list<Tensor>, steps: int}
 * @mago-expect lint:kan-defect Each conversion is a loop over the layers.
 */
final class Mlp extends Module implements NeuralModel
{
    private const ACTIVATIONS = ['identity', 'logistic', 'tanh', 'relu'];

    /** Bounds the memory of the hidden layers when predicting. */
    private const ROWS_AT_ONCE = 4096;

    /** @var list<SparseLinear> */
    private readonly array $layers;

    /**
     * @param list<Tensor> $parameters for each layer, its weight of shape [inputs, outputs] and then its bias
     * @param ?Moments $moments Adam's, for each parameter
     */
    private function __construct(
        private readonly Scaling $scaling,
        array $parameters,
        private readonly string $activation,
        private readonly int $iterations = 0,
        private readonly ?array $moments = null,
    ) {
        $layers = [];
        foreach (array_chunk($parameters, 2) as [$weight, $bias]) {
            $layers[] = new SparseLinear($weight, $bias);
        }
        $this->layers = $layers;
    }

    public function forward(DenseMatrix|SparseMatrix $rows): Tensor
    {
        $outputs = $this->layers[0]->forward($rows);
        foreach (array_slice($this->layers, 1) as $layer) {
            $outputs = $layer->forward(match ($this->activation) {
                'logistic' => $outputs->sigmoid(),
                'tanh' => $outputs->tanh(),
                'relu' => $outputs->relu(),
                default => $outputs,
            });
        }
        return $outputs;
    }

    /** No layer depends on the mode, and setting it twice an epoch would slow the fit of a small table. */
    #[Override]
    public function train(bool $mode = true): static
    {
        return $this;
    }

    /** @param list<int> $hiddenLayerSizes */
    public static function checkSettings(string $owner, array $hiddenLayerSizes, string $activation): void
    {
        Check::between($owner, 0, Check::MAX_LAYERS, ['the number of hidden layers' => count($hiddenLayerSizes)]);
        Check::sizes($owner, 'hiddenLayerSizes', $hiddenLayerSizes, count($hiddenLayerSizes), 1);
        Check::oneOf($owner, 'activation', $activation, self::ACTIVATIONS);
    }

    /** @param list<int> $sizes of each layer's outputs */
    public static function random(Dataset $data, array $sizes, string $activation): self
    {
        [$inputs, $parameters] = [$data->source()->width(), []];
        foreach ($sizes as $outputs) {
            // Glorot's uniform initialisation, as in scikit-learn.
            $bound = sqrt(($activation === 'logistic' ? 2 : 6) / ($inputs + $outputs));
            $parameters[] = Tensor::empty([$inputs, $outputs])->uniform_(-$bound, $bound)->requiresGrad_();
            $parameters[] = Tensor::empty([$outputs])->uniform_(-$bound, $bound)->requiresGrad_();
            $inputs = $outputs;
        }
        return new self(Scaling::fit($data), $parameters, $activation);
    }

    public static function fromSaved(Saved $saved, string $activation): self
    {
        [$parameters, $moments] = [$saved->tensors('parameters'), null];
        if ($parameters === [] || (count($parameters) % 2) !== 0) {
            throw new ArgumentException('each layer must have weights and biases');
        }
        if ($saved->has('momenta')) {
            /** @var Moments $moments */
            $moments = $saved->like('momenta', ['means' => $parameters, 'squares' => $parameters, 'steps' => 0]);
        }
        $scaling = Scaling::fromSaved($saved->part('scaling'));
        return new self($scaling, $parameters, $activation, $saved->count('iterations'), $moments);
    }

    #[Override]
    public function toSaved(): array
    {
        return [
            'scaling' => $this->scaling->toSaved(),
            'parameters' => $this->tensors(),
            'iterations' => $this->iterations,
            'momenta' => $this->moments,
        ];
    }

    /**
     * A copy to train further, which may have more outputs. The new ones start from zero.
     *
     * @param list<?int> $places the position in the copy of each of this one's outputs
     */
    public function copy(array $places = [0], int $outputs = 1): self
    {
        $moments = $this->moments;
        if ($moments !== null) {
            $moments['means'] = self::widened($moments['means'], $places, $outputs);
            $moments['squares'] = self::widened($moments['squares'], $places, $outputs);
        }
        $parameters = array_map(
            static fn(Tensor $parameter): Tensor => $parameter->clone()->requiresGrad_(),
            self::widened($this->tensors(), $places, $outputs),
        );
        return new self($this->scaling, $parameters, $this->activation, $this->iterations, $moments);
    }

    #[Override]
    public function outputs(Dataset $rows): Tensor
    {
        /** @var Closure(Matrix): Tensor $forward */
        $forward = $this->forward(...);
        return Spans::map($this->inputs($rows), self::ROWS_AT_ONCE, $forward);
    }

    #[Override]
    public function network(): Module
    {
        return $this;
    }

    #[Override]
    public function inputs(Dataset $data): Matrix
    {
        return $this->scaling->apply($data);
    }

    #[Override]
    public function iterations(): int
    {
        return $this->iterations;
    }

    #[Override]
    public function optimizer(float $learningRate, float $penalty, float $batchSize): Adam
    {
        // As in scikit-learn, the penalty is relative to a batch's summed loss, and biases have none.
        $adam = new LazyAdam([
            ['params' => array_column($this->layers, 'weight'), 'weightDecay' => $penalty / $batchSize],
            ['params' => array_column($this->layers, 'bias')],
        ], $learningRate);
        if ($this->moments !== null) {
            ['means' => $means, 'squares' => $squares, 'steps' => $steps] = $this->moments;
            foreach ($this->tensors() as $at => $parameter) {
                $adam->parameterStates()->set($parameter, [
                    'step' => $steps,
                    'exp_avg' => $means[$at]->clone(),
                    'exp_avg_sq' => $squares[$at]->clone(),
                ]);
            }
        }
        return $adam;
    }

    #[Override]
    public function trained(int $epochs, ?Adam $optimizer): static
    {
        [$parameters, $moments] = [$this->tensors(), null];
        if ($optimizer !== null) {
            /** @var list<array{step: int, exp_avg: Tensor, exp_avg_sq: Tensor}> $states */
            $states = array_map($optimizer->parameterStates()->of(...), $parameters);
            $moments = [
                'means' => array_column($states, 'exp_avg'),
                'squares' => array_column($states, 'exp_avg_sq'),
                'steps' => $states[0]['step'],
            ];
        }
        $parameters = array_map(static fn(Tensor $parameter): Tensor => $parameter->detach(), $parameters);
        return new self($this->scaling, $parameters, $this->activation, $this->iterations + $epochs, $moments);
    }

    /**
     * @param list<Tensor> $tensors one for each parameter, of which the last layer's two are widened
     * @param list<?int> $places
     * @return list<Tensor>
     */
    private static function widened(array $tensors, array $places, int $outputs): array
    {
        foreach (count($places) === $outputs ? [] : array_slice($tensors, -2, preserve_keys: true) as $at => $old) {
            $shape = [...array_slice($old->shape(), 0, -1), $outputs];
            $tensors[$at] = Tensor::zeros($shape)->indexAdd_(-1, Tensor::from($places), $old);
        }
        return array_values($tensors);
    }

    /**
     * @return list<Tensor> each layer's weight and bias. `parameters()` omits them once they are detached.
     */
    private function tensors(): array
    {
        $pair = static fn(SparseLinear $layer): array => [$layer->weight, $layer->bias];
        return array_merge(...array_map($pair, $this->layers));
    }
}
