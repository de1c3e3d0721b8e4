<?php

declare(strict_types=1);

namespace Talario\Optim;

use Override;
use Talario\Internal\Native;
use Talario\Tensor;

/** Adagrad (Duchi, Hazan and Singer, 2011). */
final class Adagrad extends Optimizer
{
    protected const STATE_KEYS = ['step' => true, 'sum' => true];

    /** @param iterable<Tensor|array<string, mixed>> $params */
    public function __construct(
        iterable $params,
        float $lr = 1e-2,
        float $lrDecay = 0.0,
        float $weightDecay = 0.0,
        float $initialAccumulatorValue = 0.0,
        float $eps = 1e-10,
        bool $maximize = false,
    ) {
        parent::__construct($params, [
            'lr' => $lr,
            'lrDecay' => $lrDecay,
            'weightDecay' => $weightDecay,
            'initialAccumulatorValue' => $initialAccumulatorValue,
            'eps' => $eps,
            'maximize' => $maximize,
        ]);
    }

    #[Override]
    protected function update(Tensor $parameter, Tensor $gradient, array &$state, array $settings): void
    {
        /**
         * @var array{step?: int, sum?: Tensor} $state
         * @var array{lr: float, lrDecay: float, weightDecay: float, initialAccumulatorValue: float, eps: float, maximize: bool} $settings
         */
        $state['step'] = ($state['step'] ?? 0) + 1;
        Native::adagrad(
            $parameter,
            $gradient,
            $state['sum'] ??= Tensor::fullLike($parameter, $settings['initialAccumulatorValue']),
            $state['step'],
            $settings['lr'],
            $settings['lrDecay'],
            $settings['eps'],
            $settings['weightDecay'],
            $settings['maximize'],
        );
    }

    /** @internal Decay moves the other rows too. */
    #[Override]
    protected static function updatesRows(array $settings): bool
    {
        return $settings['weightDecay'] === 0.0;
    }

    /** @internal */
    #[Override]
    protected static function nativeRule(array $settings): ?array
    {
        /** @var array{lr: float, lrDecay: float, weightDecay: float, initialAccumulatorValue: float, eps: float, maximize: bool} $settings */
        return [
            'adagrad',
            [
                'sum',
                'step',
                $settings['lr'],
                $settings['lrDecay'],
                $settings['eps'],
                $settings['weightDecay'],
                $settings['maximize'],
            ],
        ];
    }
}
