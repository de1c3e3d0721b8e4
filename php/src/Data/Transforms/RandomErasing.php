<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformArguments;
use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\Check;

/** Overwrites a random rectangle, with probability `p`. It comes after `ToTensor`. */
final class RandomErasing extends Transform
{
    /**
     * @param array{float, float} $scale the least and the greatest share of the image's area
     * @param array{float, float} $ratio the same for the rectangle's height over its width
     * @param float|list<float>|string $value for all channels or for each, or 'random' for normal noise
     */
    public function __construct(
        float $p = 0.5,
        array $scale = [0.02, 0.33],
        array $ratio = [0.3, 3.3],
        float|array|string $value = 0.0,
    ) {
        $ranges = TransformArguments::rectangle('RandomErasing', $scale, $ratio);
        Check::between('RandomErasing', 0, 1, ['p' => $p, 'scale' => $ranges['scale'][1]]);
        if (is_string($value)) {
            Check::oneOf('RandomErasing', 'value', $value, ['random']);
        }
        $values = is_string($value) ? null : TransformArguments::perChannel('RandomErasing', 'value', $value);
        parent::__construct(
            new TransformStep('RandomErasing', ['p' => $p, 'value' => $values] + $ranges, isRandom: true),
        );
    }
}
