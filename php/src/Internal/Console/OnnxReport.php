<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Talario\Internal\Onnx;

/**
 * What `inspect` says of an ONNX file. It reads no weights, and the model need not be supported.
 *
 * @internal
 */
final class OnnxReport
{
    public static function print(string $path): void
    {
        $model = Onnx::open($path);
        $facts = Onnx::describe($model);
        /** @var list<list<int>> $shapes */
        $shapes = array_column(Onnx::weights($model), 1);
        $weights = Format::count((int) array_sum(array_map(array_product(...), $shapes)), 'weight');
        $producer = $facts['producer'] === '' ? '' : " from {$facts['producer']}";
        Terminal::print("{$path}: an ONNX model{$producer}, {$weights}");
        Terminal::section('Inputs', array_map(self::port(...), Onnx::inputs($model)));
        Terminal::section('Outputs', array_map(self::port(...), Onnx::outputs($model)));
        Terminal::section('Opsets', self::rows($facts['opsets']));
        Terminal::section('Operators', self::rows($facts['operators']));
        Terminal::section('Not supported', array_map(static fn(string $what): array => [$what], $facts['unsupported']));
        if ($facts['unsupported'] === []) {
            Terminal::print('', 'All of it is supported.');
        }
    }

    /**
     * @param array{name: string, type: string, shape: ?list<int|string|null>} $port
     * @return list<string>
     */
    private static function port(array $port): array
    {
        $sizes = array_map(static fn(int|string|null $size): string => (string) ($size ?? '?'), $port['shape'] ?? []);
        return [$port['name'], $port['type'], $port['shape'] === null ? '' : '[' . implode(', ', $sizes) . ']'];
    }

    /**
     * @param array<array-key, int> $numbers by name. ONNX's own domain has an empty one.
     * @return list<list<string>>
     */
    private static function rows(array $numbers): array
    {
        $row = static fn(int|string $name, int $number): array => [$name === '' ? 'ai.onnx' : "{$name}", "{$number}"];
        return array_map($row, array_keys($numbers), $numbers);
    }
}
