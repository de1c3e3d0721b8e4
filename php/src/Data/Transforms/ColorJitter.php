<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use Talario\Exception\ArgumentException;
use Talario\Internal\Loading\TransformStep;
use Talario\Internal\Support\Check;

/** Changes brightness, contrast, saturation and hue by random amounts, in a random order. */
final class ColorJitter extends Transform
{
    /**
     * Each is how far a factor may be from 1, or a range of factors.
     *
     * @param float|array{float, float} $brightness
     * @param float|array{float, float} $contrast
     * @param float|array{float, float} $saturation
     * @param float|array{float, float} $hue a share of the colour wheel instead, from -0.5 to 0.5
     */
    public function __construct(
        float|array $brightness = 0.0,
        float|array $contrast = 0.0,
        float|array $saturation = 0.0,
        float|array $hue = 0.0,
    ) {
        $settings = ['hue' => self::range('hue', is_array($hue) ? $hue : [-$hue, $hue], 0.0)];
        if (max(array_map(abs(...), $settings['hue'] ?? [0.0])) > 0.5) {
            throw new ArgumentException('ColorJitter: hue must be within -0.5 and 0.5');
        }
        foreach ([
            'brightness' => $brightness,
            'contrast' => $contrast,
            'saturation' => $saturation,
        ] as $name => $given) {
            $settings[$name] = self::range($name, is_array($given) ? $given : [max(0.0, 1 - $given), 1 + $given], 1.0);
            Check::atLeast('ColorJitter', 0, [$name => $settings[$name][0] ?? 0]);
        }
        parent::__construct(new TransformStep('ColorJitter', $settings, isRandom: true));
    }

    /**
     * @param array<mixed> $ends
     * @return ?array{float, float} null if it changes nothing
     */
    private static function range(string $name, array $ends, float $neutral): ?array
    {
        $range = Check::range('ColorJitter', $name, $ends);
        return $range === [$neutral, $neutral] ? null : $range;
    }
}
