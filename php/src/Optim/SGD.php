<?php

declare(strict_types=1);

namespace Talario\Optim;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Native;
use Talario\Tensor;

/** Stochastic gradient descent, optionally with momentum. */
final class SGD extends Optimizer
{
    protected const STATE_KEYS = ['momentum_buffer' => true];

    /** @param iterable<Tensor|array<string, mixed>> $params */
    public function __construct(
        iterable $params,
        float $lr = 1e-3,
        float $momentum = 0.0,
        float $dampening = 0.0,
        float $weightDecay = 0.0,
        bool $nesterov = false,
        bool $maximize = false,
    ) {
        parent::__construct($params, [
            'lr' => $lr,
            'momentum' => $momentum,
            'dampening' => $dampening,
            'weightDecay' => $weightDecay,
            'nesterov' => $nesterov,
            'maximize' => $maximize,
        ]);
    }

    #[Override]
    protected static function check(array $settings): void
    {
        parent::check($settings);
        /** @var array{momentum: float, dampening: float, nesterov: bool} $settings */
        if ($settings['nesterov'] && ($settings['momentum'] === 0.0 || $settings['dampening'] !== 0.0)) {
            throw new ArgumentException(self::class . ': nesterov needs a momentum and no dampening');
        }
    }

    #[Override]
    protected function update(Tensor $parameter, Tensor $gradient, array &$state, array $settings): void
    {
        /**
         * @var array{momentum_buffer?: Tensor} $state
         * @var array{lr: float, momentum: float, dampening: float, weightDecay: float, nesterov: bool, maximize: bool} $settings
         */
        // As in PyTorch, the first step's gradient is not dampened.
        $dampening = $state === [] ? 0.0 : $settings['dampening'];
        Native::sgd(
            $parameter,
            $gradient,
            $settings['momentum'] === 0.0 ? null : ($state['momentum_buffer'] ??= Tensor::zerosLike($parameter)),
            $settings['lr'],
            $settings['momentum'],
            $dampening,
            $settings['weightDecay'],
            $settings['nesterov'],
            $settings['maximize'],
        );
    }

    /** @internal Momentum and decay move the other rows too. */
    #[Override]
    protected static function updatesRows(array $settings): bool
    {
        return $settings['momentum'] === 0.0 && $settings['weightDecay'] === 0.0;
    }

    /** @internal */
    #[Override]
    protected static function nativeRule(array $settings): ?array
    {
        /** @var array{lr: float, momentum: float, dampening: float, weightDecay: float, nesterov: bool, maximize: bool} $settings */
        return [
            'sgd',
            [
                $settings['momentum'] === 0.0 ? null : 'momentum_buffer',
                $settings['lr'],
                $settings['momentum'],
                $settings['dampening'],
                $settings['weightDecay'],
                $settings['nesterov'],
                $settings['maximize'],
            ],
        ];
    }
}
