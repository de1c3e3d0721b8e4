<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Talario\Internal\Native;
use Talario\Tensor;

/**
 * One parameter's step of Adam, for `Adam` and `SparseAdam`.
 *
 * @internal
 */
final class AdamUpdate
{
    /**
     * @param array<string, mixed> $state
     * @param array<string, mixed> $settings those of `Adam`
     */
    public static function apply(Tensor $parameter, Tensor $gradient, array &$state, array $settings): void
    {
        /**
         * @var array{step?: int, exp_avg?: Tensor, exp_avg_sq?: Tensor, max_exp_avg_sq?: Tensor} $state
         * @var array{lr: float, betas: array{float, float}, eps: float, weightDecay: float, amsgrad: bool, maximize: bool, decoupledWeightDecay: bool} $settings
         */
        $state['step'] = ($state['step'] ?? 0) + 1;
        Native::adam(
            $parameter,
            $gradient,
            $state['exp_avg'] ??= Tensor::zerosLike($parameter),
            $state['exp_avg_sq'] ??= Tensor::zerosLike($parameter),
            $settings['amsgrad'] ? ($state['max_exp_avg_sq'] ??= Tensor::zerosLike($parameter)) : null,
            $state['step'],
            $settings['lr'],
            $settings['betas'][0],
            $settings['betas'][1],
            $settings['eps'],
            $settings['weightDecay'],
            $settings['decoupledWeightDecay'],
            $settings['maximize'],
        );
    }
}
