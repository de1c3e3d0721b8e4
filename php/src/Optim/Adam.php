<?php

declare(strict_types=1);

namespace Talario\Optim;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Native;
use Talario\Internal\Settings;
use Talario\Tensor;

/** Adam (Kingma and Ba, 2014). */
final class Adam extends Optimizer
{
    /**
     * @param iterable<Tensor> $params
     * @param array{float, float} $betas the decay of the running averages of the gradient and of its square
     */
    public function __construct(
        iterable $params,
        float $lr = 1e-3,
        private readonly array $betas = [0.9, 0.999],
        private readonly float $eps = 1e-8,
        private readonly float $weightDecay = 0.0,
    ) {
        parent::__construct($params, $lr);
        Settings::atLeast(self::class, 0, ['eps' => $eps, 'weightDecay' => $weightDecay]);
        $isBeta = static fn(mixed $beta): bool => (is_float($beta) || is_int($beta)) && $beta >= 0 && $beta < 1;
        if (array_map($isBeta, $betas) !== [true, true]) {
            throw new ArgumentException(
                self::class . ': betas must be two numbers from 0 to below 1, not ' . (string) json_encode($betas),
            );
        }
    }

    #[Override]
    protected function update(int $index, Tensor $parameter, Tensor $gradient, int $step): void
    {
        $mean = $this->state($index, 'exp_avg', $parameter);
        $square = $this->state($index, 'exp_avg_sq', $parameter);
        [$beta1, $beta2] = $this->betas;
        Native::adam(
            $parameter,
            $gradient,
            $mean,
            $square,
            null,
            $step,
            $this->lr,
            $beta1,
            $beta2,
            $this->eps,
            $this->weightDecay,
            false,
            false,
        );
    }
}
