<?php

declare(strict_types=1);

namespace Talario\Optim;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Tensor;

/** Adam with decoupled weight decay (Loshchilov and Hutter, 2017). */
final class AdamW extends Adam
{
    /**
     * @param iterable<Tensor|array<string, mixed>> $params
     * @param array{float, float} $betas
     */
    public function __construct(
        iterable $params,
        float $lr = 1e-3,
        array $betas = [0.9, 0.999],
        float $eps = 1e-8,
        float $weightDecay = 1e-2,
        bool $amsgrad = false,
        bool $maximize = false,
    ) {
        parent::__construct($params, $lr, $betas, $eps, $weightDecay, $amsgrad, $maximize, decoupledWeightDecay: true);
    }

    #[Override]
    protected static function check(array $settings): void
    {
        parent::check($settings);
        if (($settings['decoupledWeightDecay'] ?? null) !== true) {
            throw new ArgumentException(self::class . ': decoupledWeightDecay is false only in Adam');
        }
    }
}
