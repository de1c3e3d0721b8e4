<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\TransformArguments;
use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\Check;

/** Resizes an image, without aliasing. */
final class Resize extends Transform
{
    /**
     * @param int|list<int> $size the length of the shorter side, or a height and a width
     * @param ?int $maxSize the longest that the other side may become
     */
    public function __construct(int|array $size, string $interpolation = 'bilinear', ?int $maxSize = null)
    {
        [$sides, $filter] = [
            TransformArguments::size('Resize', $size),
            TransformArguments::filter('Resize', $interpolation),
        ];
        $isShorterSide = is_int(TransformArguments::single($size));
        if ($maxSize !== null && !$isShorterSide) {
            throw new ArgumentException('Resize: maxSize goes with the length of one side');
        }
        if ($maxSize !== null) {
            Check::between('Resize', $sides[0] + 1, TransformArguments::MAX_SIDE, ['maxSize' => $maxSize]);
        }
        parent::__construct(
            $isShorterSide
                ? new TransformStep(
                    'ResizeShorterSide',
                    ['size' => $sides[0], 'maxSize' => $maxSize, 'filter' => $filter],
                    size: false,
                )
                : new TransformStep('Resize', ['size' => $sides, 'filter' => $filter], size: $sides),
        );
    }
}
