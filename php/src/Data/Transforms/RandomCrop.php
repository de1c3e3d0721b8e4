<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformArguments;
use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\Check;

/** Pads an image, and crops it at a random place. */
final class RandomCrop extends Transform
{
    /**
     * @param int|list<int> $size a square's side, or a height and a width
     * @param int|list<int>|null $padding for all sides; for the sides and the ends; or for left, top, right and bottom
     * @param int|list<int> $fill a level, or one for each colour
     * @param string $paddingMode 'constant', 'edge', 'reflect' or 'symmetric'
     */
    public function __construct(
        int|array $size,
        int|array|null $padding = null,
        bool $padIfNeeded = false,
        int|array $fill = 0,
        string $paddingMode = 'constant',
    ) {
        Check::oneOf('RandomCrop', 'paddingMode', $paddingMode, ['constant', 'edge', 'reflect', 'symmetric']);
        [$sides, $colour] = [
            TransformArguments::size('RandomCrop', $size),
            TransformArguments::colour('RandomCrop', $fill),
        ];
        $margins = is_array($padding) && count($padding) === 2 ? [...$padding, ...$padding] : $padding ?? 0;
        $settings = [
            'size' => $sides,
            'padding' => Check::sizes('RandomCrop', 'padding', TransformArguments::single($margins), 4, 0),
            'padIfNeeded' => $padIfNeeded,
            'border' => $paddingMode === 'constant' ? ['constant' => $colour] : $paddingMode,
        ];
        parent::__construct(new TransformStep('RandomCrop', $settings, isRandom: true, size: $sides));
    }
}
