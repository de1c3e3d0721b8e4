<?php

declare(strict_types=1);

namespace Talario\Optim;

use Override;
use Talario\Internal\Optim\AdamUpdate;
use Talario\Internal\Optim\Betas;
use Talario\Tensor;

/** Adam (Kingma and Ba, 2014). */
class Adam extends Optimizer
{
    protected const STATE_KEYS = ['step' => true, 'exp_avg' => true, 'exp_avg_sq' => true, 'max_exp_avg_sq' => false];

    /**
     * @param iterable<Tensor|array<string, mixed>> $params
     * @param array{float, float} $betas the decay of the running averages of the gradient and of its square
     * @param bool $amsgrad whether to divide by the largest average of the square so far
     * @param bool $decoupledWeightDecay whether the decay shrinks the weights, instead of adding to the gradient
     */
    public function __construct(
        iterable $params,
        float $lr = 1e-3,
        array $betas = [0.9, 0.999],
        float $eps = 1e-8,
        float $weightDecay = 0.0,
        bool $amsgrad = false,
        bool $maximize = false,
        bool $decoupledWeightDecay = false,
    ) {
        Betas::check(static::class, $betas);
        parent::__construct($params, [
            'lr' => $lr,
            'betas' => array_map(floatval(...), $betas),
            'eps' => $eps,
            'weightDecay' => $weightDecay,
            'amsgrad' => $amsgrad,
            'maximize' => $maximize,
            'decoupledWeightDecay' => $decoupledWeightDecay,
        ]);
    }

    #[Override]
    protected static function check(array $settings): void
    {
        parent::check($settings);
        /** @var array{betas: array{float, float}} $settings */
        Betas::check(static::class, $settings['betas']);
    }

    #[Override]
    protected function update(Tensor $parameter, Tensor $gradient, array &$state, array $settings): void
    {
        AdamUpdate::apply($parameter, $gradient, $state, $settings);
    }

    /** @internal */
    #[Override]
    protected static function nativeRule(array $settings): ?array
    {
        /** @var array{lr: float, betas: array{float, float}, eps: float, weightDecay: float, amsgrad: bool, maximize: bool, decoupledWeightDecay: bool} $settings */
        return [
            'adam',
            [
                'exp_avg',
                'exp_avg_sq',
                $settings['amsgrad'] ? 'max_exp_avg_sq' : null,
                'step',
                $settings['lr'],
                $settings['betas'][0],
                $settings['betas'][1],
                $settings['eps'],
                $settings['weightDecay'],
                $settings['decoupledWeightDecay'],
                $settings['maximize'],
            ],
        ];
    }
}
