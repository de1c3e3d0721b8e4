<?php

declare(strict_types=1);

namespace Talario\Optim;

use Override;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Native;
use Talario\Internal\Optim\AdamUpdate;
use Talario\Internal\Optim\Betas;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/** Adam for sparse gradients. A step changes only the rows that have a gradient, and only their averages. */
final class SparseAdam extends Optimizer
{
    protected const STATE_KEYS = ['step' => true, 'exp_avg' => true, 'exp_avg_sq' => true];

    /**
     * @param iterable<Tensor|array<string, mixed>> $params
     * @param array{float, float} $betas the decay of the running averages of the gradient and of its square
     */
    public function __construct(
        iterable $params,
        float $lr = 1e-3,
        array $betas = [0.9, 0.999],
        float $eps = 1e-8,
        bool $maximize = false,
    ) {
        Betas::check(self::class, $betas);
        parent::__construct($params, [
            'lr' => $lr,
            'betas' => array_map(floatval(...), $betas),
            'eps' => $eps,
            'maximize' => $maximize,
        ]);
    }

    #[Override]
    public function step(?callable $closure = null): mixed
    {
        $loss = $closure === null ? null : Engine::enableGrad($closure);
        foreach ($this->parameters() as $parameter) {
            if (Native::sparseGrad($parameter) === null && $parameter->grad() !== null) {
                throw new ArgumentException(
                    self::class
                    . ': the parameter of shape '
                    . Show::value($parameter->shape())
                    . ' has a dense gradient, so it needs Adam. A gradient is sparse if it all comes from'
                    . ' embeddings with sparse: true, and what grad() returned has not been written to',
                );
            }
        }
        parent::step();
        return $loss;
    }

    #[Override]
    protected static function check(array $settings): void
    {
        parent::check($settings);
        /** @var array{betas: array{float, float}, eps: float} $settings */
        Betas::check(self::class, $settings['betas']);
        if ($settings['eps'] === 0.0) {
            throw new ArgumentException(self::class . ': eps must be above 0');
        }
    }

    #[Override]
    protected function update(Tensor $parameter, Tensor $gradient, array &$state, array $settings): void
    {
        /**
         * @var array{step?: int} $state
         * @var array{betas: array{float, float}, eps: float} $settings
         */
        // PyTorch's SparseAdam adds eps before it corrects the bias, and its Adam does so afterwards.
        $settings['eps'] /= sqrt(1 - $settings['betas'][1] ** (($state['step'] ?? 0) + 1));
        $plain = ['weightDecay' => 0.0, 'decoupledWeightDecay' => false, 'amsgrad' => false];
        AdamUpdate::apply($parameter, $gradient, $state, $plain + $settings);
    }

    /** @internal */
    #[Override]
    protected static function updatesRows(array $settings): bool
    {
        return true;
    }
}
