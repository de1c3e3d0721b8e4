<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformArguments;
use Talario\Internal\Loading\TransformStep;

/** Crops a part of a random area and shape, and resizes it. */
final class RandomResizedCrop extends Transform
{
    /**
     * @param int|list<int> $size a square's side, or a height and a width
     * @param array{float, float} $scale the least and the greatest share of the image's area
     * @param array{float, float} $ratio the same for the part's width over its height
     */
    public function __construct(
        int|array $size,
        array $scale = [0.08, 1.0],
        array $ratio = [3 / 4, 4 / 3],
        string $interpolation = 'bilinear',
    ) {
        $sides = TransformArguments::size('RandomResizedCrop', $size);
        $settings =
            ['size' => $sides, 'filter' => TransformArguments::filter('RandomResizedCrop', $interpolation)]
            + TransformArguments::rectangle('RandomResizedCrop', $scale, $ratio);
        parent::__construct(new TransformStep('RandomResizedCrop', $settings, isRandom: true, size: $sides));
    }
}
