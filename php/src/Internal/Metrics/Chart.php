<?php

declare(strict_types=1);

namespace Talario\Internal\Metrics;

/**
 * Draws a curve within the unit square as SVG. It has no script, style sheet or id, so several can go into one page.
 *
 * @internal
 */
final class Chart
{
    private const SIDE = 320;
    private const LEFT = 56;
    private const TOP = 36;
    private const TICKS = 5;

    /** A curve with up to this many points has a dot on each. */
    private const DOTTED = 25;

    /**
     * @param iterable<array{float, float}> $points
     * @param array{float, float} $reference the heights at both ends of a dashed line to compare the curve with
     */
    public static function svg(string $title, string $across, string $up, iterable $points, array $reference): string
    {
        [$title, $across, $up] = array_map(self::text(...), [$title, $across, $up]);
        [$width, $height] = [self::LEFT + self::SIDE + 20, self::TOP + self::SIDE + 48];
        [$middleX, $middleY, $base] = [self::x(0.5), self::y(0.5), $height - 10];
        [$grid, $ticks] = self::axes();
        $places = self::places($points);
        $line = implode(' ', $places);
        // A line of no length with round caps is a dot.
        $dots = count($places) > self::DOTTED ? '' : 'M' . implode('h0M', $places) . 'h0';
        $dashes = implode(' ', self::places([[0.0, $reference[0]], [1.0, $reference[1]]]));
        return <<<SVG
            <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {$width} {$height}" width="{$width}" height="{$height}" role="img" font-family="sans-serif" font-size="12" text-anchor="middle">
            <title>{$title}</title>
            <rect width="{$width}" height="{$height}" fill="#fff"/>
            <path d="{$grid}" stroke="#ddd"/>
            {$ticks}
            <text x="{$middleX}" y="22" font-size="14">{$title}</text>
            <text x="{$middleX}" y="{$base}">{$across}</text>
            <text transform="translate(16 {$middleY}) rotate(-90)">{$up}</text>
            <polyline points="{$dashes}" fill="none" stroke="#777" stroke-dasharray="4"/>
            <polyline points="{$line}" fill="none" stroke="#1f62b4" stroke-width="2" stroke-linejoin="round"/>
            <path d="{$dots}" stroke="#1f62b4" stroke-width="6" stroke-linecap="round"/>
            </svg>

            SVG;
    }

    /** @return array{string, string} the grid's path, and its numbers */
    private static function axes(): array
    {
        [$grid, $ticks] = ['', ''];
        for ($tick = 0; $tick <= self::TICKS; $tick++) {
            $value = $tick / self::TICKS;
            [$x, $y] = [self::x($value), self::y($value)];
            $grid .= sprintf('M%d,%dv%dM%d,%dh%3$d', $x, self::TOP, self::SIDE, self::LEFT, $y);
            $ticks .= sprintf('<text x="%d" y="%d">%.1F</text>', $x, self::y(0) + 16, $value);
            $ticks .= sprintf('<text x="%d" y="%d">%.1F</text>', self::LEFT - 16, $y + 4, $value);
        }
        return [$grid, $ticks];
    }

    /**
     * @param iterable<array{float, float}> $points
     * @return list<string> in whole pixels and without repeats, so that a million points make a small file
     */
    private static function places(iterable $points): array
    {
        [$places, $last] = [[], null];
        foreach ($points as [$x, $y]) {
            $place = self::x($x) . ',' . self::y($y);
            if ($place !== $last) {
                $places[] = $place;
            }
            $last = $place;
        }
        return $places;
    }

    private static function x(float $value): int
    {
        return self::LEFT + (int) round($value * self::SIDE);
    }

    private static function y(float $value): int
    {
        return self::TOP + (int) round((1 - $value) * self::SIDE);
    }

    private static function text(string $text): string
    {
        return htmlspecialchars($text, ENT_XML1 | ENT_QUOTES | ENT_SUBSTITUTE | ENT_DISALLOWED, 'UTF-8');
    }
}
