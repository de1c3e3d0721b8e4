<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * A saved model as one string: a signature, the metadata and the weights. It uses no temporary file, since a server may
 * allow none.
 *
 * @internal
 */
final class StringFormat
{
    public const SUBJECT = 'a model from a string';

    /** Storing it as text damages the first or the last byte, so that mistake is detected. */
    private const SIGNATURE = "\x89TALARIO\0";
    private const DTYPES = [
        'F32' => DType::Float32,
        'F16' => DType::Float16,
        'BF16' => DType::BFloat16,
        'I64' => DType::Int64,
        'U8' => DType::UInt8,
        'BOOL' => DType::Bool,
    ];
    private const ENTRY = ['dtype' => '', 'shape' => [], 'data_offsets' => [0, 0]];

    public static function write(Snapshot $snapshot): string
    {
        [$header, $elements] = [[], ''];
        foreach ($snapshot->tensors as $name => $tensor) {
            $start = strlen($elements);
            Memory::expect($start + (16 * $tensor->numel()));
            $elements .= $tensor->detach()->toBytes();
            $header[$name] = [
                'dtype' => array_search($tensor->dtype(), self::DTYPES, true),
                'shape' => $tensor->shape(),
                'data_offsets' => [$start, strlen($elements)],
            ];
        }
        Memory::expect(strlen($elements));
        $weights = self::framed(json_encode((object) $header, JSON_THROW_ON_ERROR)) . $elements;
        unset($elements);
        $metadata = Manifest::write($snapshot, hash(Manifest::HASH, $weights), strlen($weights));
        return self::SIGNATURE . self::framed($metadata) . $weights;
    }

    public static function read(string $bytes): Snapshot
    {
        return Guard::run('cannot load ' . self::SUBJECT, static function () use ($bytes): Snapshot {
            if (!str_starts_with($bytes, self::SIGNATURE)) {
                throw new ArgumentException(
                    'it is not from ModelStore::toString(), or was stored as text and not as bytes',
                );
            }
            Memory::expect(2 * strlen($bytes));
            [$metadata, $start] = self::frame($bytes, strlen(self::SIGNATURE));
            $manifest = Manifest::read($metadata);
            $manifest->expectWeights(strlen($bytes) - $start, hash(Manifest::HASH, substr($bytes, $start)));
            return $manifest->with(self::tensors($bytes, $start));
        });
    }

    /** @return array<array-key, Tensor> */
    private static function tensors(string $bytes, int $at): array
    {
        [$header, $start] = self::frame($bytes, $at);
        /** @var array<array-key, mixed> $entries */
        $entries = TypeCheck::like(Memory::parseJson($header, "the weights' header"), [], "the weights' header");
        [$tensors, $done] = [[], 0];
        foreach (array_keys($entries) as $name) {
            /** @var array{dtype: string, shape: list<int>, data_offsets: array{int, int}} $entry */
            $entry = TypeCheck::like($entries[$name], self::ENTRY, "the tensor '{$name}'");
            [$from, $to] = $entry['data_offsets'];
            if ($from !== $done || $to < $from) {
                throw new ArgumentException("the tensor '{$name}' does not start where the one before it ends");
            }
            $dtype = self::DTYPES[$entry['dtype']] ?? throw new ArgumentException(
                "there is no dtype {$entry['dtype']}",
            );
            $tensors[$name] = Tensor::fromBytes(substr($bytes, $start + $from, $to - $from), $entry['shape'], $dtype);
            $done = $to;
        }
        return $tensors;
    }

    private static function framed(string $text): string
    {
        return pack('P', strlen($text)) . $text;
    }

    /** @return array{string, int} The text, and where it ends. */
    private static function frame(string $bytes, int $at): array
    {
        $length = strlen($bytes) < ($at + 8) ? -1 : (int) unpack('P', $bytes, $at)[1];
        if ($length < 0 || $length > (strlen($bytes) - $at - 8)) {
            throw new ArgumentException('it is cut short, at ' . strlen($bytes) . ' bytes');
        }
        return [substr($bytes, $at + 8, $length), $at + 8 + $length];
    }
}
