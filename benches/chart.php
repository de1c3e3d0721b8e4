<?php

/** Draws docs/benchmarks.svg from the tables of docs/benchmarks.md, where the figures are kept. */

declare(strict_types=1);

namespace Talario\Benches;

const DOCS = __DIR__ . '/../docs';

/** Where a ratio of 1 is, and the width of a doubling. */
const PARITY = 170;

const DOUBLING = 110;

/** @return array<string, array<string, float>> by the heading of each machine, the ratio of each training workload */
function ratios(string $page): array
{
    [$machines, $heading] = [[], ''];
    foreach (explode("\n", $page) as $line) {
        $heading = str_starts_with($line, '## ') ? substr($line, 3) : $heading;
        $cells = array_map(trim(...), explode('|', $line));
        [$name, $ratio] = [$cells[1] ?? '', $cells[4] ?? ''];
        if (in_array($name, ['tabular', 'mlp', 'cnn', 'gpt', 'wide'], strict: true) && is_numeric($ratio)) {
            $machines[$heading][$name] = (float) $ratio;
        }
    }
    return $machines;
}

/** @param array<string, array<string, float>> $machines */
function chart(array $machines): string
{
    [$marks, $y] = ['', 0];
    foreach ($machines as $heading => $ratios) {
        $y += 30;
        $marks .= sprintf("<text x='10' y='%d' font-weight='bold'>%s</text>\n", $y, htmlspecialchars($heading));
        $marks .= sprintf("<path d='M%d %d v%d' stroke='#333'/>\n", PARITY, $y + 6, (20 * count($ratios)) + 2);
        foreach ($ratios as $name => $ratio) {
            $y += 20;
            $length = (int) round(DOUBLING * log($ratio, 2));
            $colour = $ratio < 1 ? '#c8553d' : '#2a7f9e';
            $marks .= sprintf("<text x='20' y='%d'>%s</text>", $y, $name);
            $marks .= sprintf("<path d='M%d %d h%d' stroke='%s' stroke-width='14'/>", PARITY, $y - 4, $length, $colour);
            $marks .= sprintf("<text x='%d' y='%d'>%.2fx</text>\n", PARITY + max($length, 0) + 6, $y, $ratio);
        }
    }
    $marks .= sprintf(
        "<text x='10' y='%d' fill='#666'>The peer's time over Talario's, on a log scale</text>\n",
        $y + 28,
    );
    $height = $y + 40;
    return <<<SVG
        <svg xmlns='http://www.w3.org/2000/svg' width='640' height='{$height}' font-family='sans-serif' font-size='13'>
        <rect width='100%' height='100%' fill='#fff'/>
        {$marks}</svg>

        SVG;
}

file_put_contents(DOCS . '/benchmarks.svg', chart(ratios((string) file_get_contents(DOCS . '/benchmarks.md'))));
