<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Internal\Loading\TransformArguments;
use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;

/** Turns an image anticlockwise by a random angle. */
final class RandomRotation extends Transform
{
    /**
     * @param float|array{float, float} $degrees the most in either direction, or a range
     * @param string $interpolation 'nearest' or 'bilinear'
     * @param bool $expand whether the result grows to hold the whole image
     * @param ?array{float, float} $center as x and y from the top left corner
     * @param int|list<int> $fill a level, or one for each colour
     */
    public function __construct(
        float|array $degrees,
        string $interpolation = 'nearest',
        bool $expand = false,
        ?array $center = null,
        int|array $fill = 0,
    ) {
        Check::oneOf('RandomRotation', 'interpolation', $interpolation, ['nearest', 'bilinear']);
        $point = $center === null ? null : TypeCheck::like($center, [0.0, 0.0], 'RandomRotation: center');
        foreach ($point ?? [] as $coordinate) {
            Check::between('RandomRotation', -TransformArguments::MAX_SIDE, TransformArguments::MAX_SIDE, [
                'center' => $coordinate,
            ]);
        }
        $settings = [
            'degrees' => Check::range(
                'RandomRotation',
                'degrees',
                is_array($degrees) ? $degrees : [-$degrees, $degrees],
            ),
            'rotation' => [
                'isBilinear' => $interpolation === 'bilinear',
                'expand' => $expand,
                'center' => $point,
                'fill' => TransformArguments::colour('RandomRotation', $fill),
            ],
        ];
        parent::__construct(
            new TransformStep('RandomRotation', $settings, isRandom: true, size: $expand ? false : null),
        );
    }
}
