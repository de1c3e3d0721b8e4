<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Exception\ArgumentException;
use Talario\Tensor;

/**
 * Turns a checkpoint's entries into JSON and the tensors that it refers to. `Decoder` does the reverse.
 *
 * @internal
 */
final class Encoder
{
    private const MAX_DEPTH = 64;

    /** @param array<string, Tensor> $tensors */
    public function __construct(
        public array $tensors,
    ) {}

    /** @param array<array-key, mixed> $entries */
    public function json(array $entries): string
    {
        $flags = JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES;
        return json_encode($this->encode($entries, []), $flags);
    }

    /** @param list<array-key> $path */
    private function encode(mixed $value, array $path): mixed
    {
        return match (true) {
            $value === null, is_bool($value), is_int($value) => $value,
            is_string($value) => self::isText($value) ? $value : ['bytes' => base64_encode($value)],
            // JSON has no INF or NAN, and json_encode() rounds to serialize_precision.
            is_float($value) => ['float' => is_finite($value) ? sprintf('%.17h', $value) : var_export($value, true)],
            $value instanceof Tensor => ['tensor' => $this->add($value, implode('.', $path))],
            is_array($value) => $this->items($value, $path),
            default => throw self::refusal($path, 'is ' . get_debug_type($value)),
        };
    }

    /**
     * @param array<array-key, mixed> $items
     * @param list<array-key> $path
     * @return array<array-key, mixed>
     */
    private function items(array $items, array $path): array
    {
        if (count($path) > self::MAX_DEPTH) {
            throw self::refusal([$path[0]], 'is nested more than ' . self::MAX_DEPTH . ' deep');
        }
        $encoded = [];
        foreach (array_keys($items) as $key) {
            if (!self::isText((string) $key)) {
                throw self::refusal($path, 'has a key that is not UTF-8');
            }
            $encoded[$key] = $this->encode($items[$key], [...$path, $key]);
        }
        return array_is_list($encoded) ? $encoded : ['map' => $encoded];
    }

    private function add(Tensor $tensor, string $name): string
    {
        while (array_key_exists($name, $this->tensors) || $name === '__metadata__') {
            $name .= '+';
        }
        $this->tensors[$name] = $tensor;
        return $name;
    }

    private static function isText(string $bytes): bool
    {
        return preg_match('//u', $bytes) === 1;
    }

    /** @param list<array-key> $path */
    private static function refusal(array $path, string $cause): ArgumentException
    {
        return new ArgumentException("a checkpoint cannot hold '" . implode('.', $path) . "', which {$cause}");
    }
}
