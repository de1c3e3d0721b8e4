<?php

declare(strict_types=1);

namespace Talario\Optim;

use Override;
use Talario\Internal\Native;
use Talario\Tensor;

/** RMSprop (Tieleman and Hinton, 2012). */
final class RMSprop extends Optimizer
{
    protected const STATE_KEYS = [
        'step' => true,
        'square_avg' => true,
        'grad_avg' => false,
        'momentum_buffer' => false,
    ];

    /**
     * @param iterable<Tensor|array<string, mixed>> $params
     * @param float $alpha the decay of the running averages
     * @param bool $centered whether to divide by the gradient's deviation, instead of its root mean square
     */
    public function __construct(
        iterable $params,
        float $lr = 1e-2,
        float $alpha = 0.99,
        float $eps = 1e-8,
        float $weightDecay = 0.0,
        float $momentum = 0.0,
        bool $centered = false,
        bool $maximize = false,
    ) {
        parent::__construct($params, [
            'lr' => $lr,
            'alpha' => $alpha,
            'eps' => $eps,
            'weightDecay' => $weightDecay,
            'momentum' => $momentum,
            'centered' => $centered,
            'maximize' => $maximize,
        ]);
    }

    #[Override]
    protected function update(Tensor $parameter, Tensor $gradient, array &$state, array $settings): void
    {
        /**
         * @var array{step?: int, square_avg?: Tensor, grad_avg?: Tensor, momentum_buffer?: Tensor} $state
         * @var array{lr: float, alpha: float, eps: float, weightDecay: float, momentum: float, centered: bool, maximize: bool} $settings
         */
        $state['step'] = ($state['step'] ?? 0) + 1;
        Native::rmsprop(
            $parameter,
            $gradient,
            $state['square_avg'] ??= Tensor::zerosLike($parameter),
            $settings['centered'] ? ($state['grad_avg'] ??= Tensor::zerosLike($parameter)) : null,
            $settings['momentum'] === 0.0 ? null : ($state['momentum_buffer'] ??= Tensor::zerosLike($parameter)),
            $settings['lr'],
            $settings['alpha'],
            $settings['eps'],
            $settings['weightDecay'],
            $settings['momentum'],
            $settings['maximize'],
        );
    }

    /** @internal */
    #[Override]
    protected static function nativeRule(array $settings): ?array
    {
        /** @var array{lr: float, alpha: float, eps: float, weightDecay: float, momentum: float, centered: bool, maximize: bool} $settings */
        return [
            'rmsprop',
            [
                'square_avg',
                $settings['centered'] ? 'grad_avg' : null,
                $settings['momentum'] === 0.0 ? null : 'momentum_buffer',
                $settings['lr'],
                $settings['alpha'],
                $settings['eps'],
                $settings['weightDecay'],
                $settings['momentum'],
                $settings['maximize'],
            ],
        ];
    }
}
