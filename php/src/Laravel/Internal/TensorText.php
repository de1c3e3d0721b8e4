<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Tensor;

/**
 * A tensor as one line of ASCII. docs/laravel.md describes the format.
 *
 * @internal
 */
final class TensorText
{
    private const MARKER = 'talario.tensor';
    private const FORMAT = '1';

    public static function encode(Tensor $tensor): string
    {
        return implode(':', [
            self::MARKER,
            self::FORMAT,
            $tensor->dtype()->value,
            implode(',', $tensor->shape()),
            base64_encode($tensor->toBytes()),
        ]);
    }

    public static function decode(mixed $text): Tensor
    {
        [$marker, $format, $dtype, $shape, $data] = array_pad(is_string($text) ? explode(':', $text, 5) : [], 5, null);
        if ($marker !== self::MARKER) {
            throw new ArgumentException('the stored value is not a tensor, which is text that starts with '
            . self::MARKER);
        }
        if ($format !== self::FORMAT && ctype_digit((string) $format)) {
            throw new ArgumentException(
                "the stored tensor is in format {$format}, and this version reads only format 1; upgrade Talario",
            );
        }
        $bytes = $data === null || $format !== self::FORMAT ? false : base64_decode($data, strict: true);
        try {
            return Tensor::fromBytes(
                $bytes === false ? throw new ArgumentException('its elements are not in base64') : $bytes,
                self::sizes((string) $shape),
                DType::tryFrom((string) $dtype) ?? throw new ArgumentException('its dtype is unknown'),
            );
        } catch (ArgumentException|ShapeException $error) {
            throw new ArgumentException(
                "the stored tensor is damaged, or was cut off by a column that is too short: {$error->getMessage()}",
                previous: $error,
            );
        }
    }

    /** @return list<int> */
    private static function sizes(string $shape): array
    {
        return array_map(
            static fn(string $size): int => ctype_digit($size)
                ? (int) $size
                : throw new ArgumentException('its shape is not a list of sizes'),
            $shape === '' ? [] : explode(',', $shape),
        );
    }
}
