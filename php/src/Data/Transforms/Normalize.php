<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformArguments;
use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\Check;

/** Subtracts each channel's mean, and divides by its standard deviation. It comes after `ToTensor`. */
final class Normalize extends Transform
{
    /**
     * @param float|list<float> $mean one for all channels, or one for each
     * @param float|list<float> $std
     */
    public function __construct(float|array $mean, float|array $std)
    {
        $deviations = TransformArguments::perChannel('Normalize', 'std', $std);
        Check::positive('Normalize', ['std' => min([INF, ...$deviations])]);
        $settings = ['mean' => TransformArguments::perChannel('Normalize', 'mean', $mean), 'std' => $deviations];
        parent::__construct(new TransformStep('Normalize', $settings));
    }
}
