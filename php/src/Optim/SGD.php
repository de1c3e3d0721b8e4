<?php

declare(strict_types=1);

namespace Talario\Optim;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Native;
use Talario\Internal\Settings;
use Talario\Tensor;

/** Stochastic gradient descent, optionally with momentum. */
final class SGD extends Optimizer
{
    /** @param iterable<Tensor> $params */
    public function __construct(
        iterable $params,
        float $lr = 1e-3,
        private readonly float $momentum = 0.0,
        private readonly float $dampening = 0.0,
        private readonly float $weightDecay = 0.0,
        private readonly bool $nesterov = false,
    ) {
        parent::__construct($params, $lr);
        Settings::atLeast(self::class, 0, [
            'momentum' => $momentum,
            'dampening' => $dampening,
            'weightDecay' => $weightDecay,
        ]);
        if ($nesterov && ($momentum === 0.0 || $dampening !== 0.0)) {
            throw new ArgumentException(self::class . ': nesterov needs a momentum and no dampening');
        }
    }

    #[Override]
    protected function update(int $index, Tensor $parameter, Tensor $gradient, int $step): void
    {
        $velocity = $this->momentum === 0.0 ? null : $this->state($index, 'momentum_buffer', $parameter);
        // The first velocity is the whole gradient.
        $dampening = $step === 1 ? 0.0 : $this->dampening;
        Native::sgd(
            $parameter,
            $gradient,
            $velocity,
            $this->lr,
            $this->momentum,
            $dampening,
            $this->weightDecay,
            $this->nesterov,
            false,
        );
    }
}
