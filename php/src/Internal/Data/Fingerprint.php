<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use HashContext;
use stdClass;
use Talario\Dataset;
use Talario\Internal\Digest;
use Talario\Internal\Frames;
use Talario\Internal\Support\Show;
use Talario\Tensor;
use WeakMap;

/**
 * Identifies data by all of its contents, to tell whether a run has the data that an earlier one had.
 *
 * @internal
 */
final class Fingerprint
{
    private const SAMPLED_ROWS = 16;

    /** An array may contain itself. */
    private const MAX_DEPTH = 16;

    /** @return array<string, string> in parts, so that an error can say which part differs */
    public static function of(Dataset $data): array
    {
        [$source, $label] = [$data->source(), $data->label()];
        if ($source instanceof TensorSource) {
            return [
                'columns' => hash('xxh128', serialize([$source->names, $source->classes])),
                'samples' => self::ofTensor($source->samples),
                'labels' => $source->labels === null ? 'none' : self::ofTensor($source->labels),
            ];
        }
        $samples = Frames::drop($source->frame(), $label === null ? [] : [$label]);
        return [
            'columns' => hash('xxh128', serialize([$label, $data->schema()])),
            'samples' => count($data) . ' rows ' . Digest::frame($samples),
            'labels' => $label === null ? 'none' : Digest::frame($source->labelFrame()),
        ];
    }

    public static function ofTensor(Tensor $tensor): string
    {
        return self::type($tensor) . ' ' . Digest::tensor($tensor);
    }

    /** Arrays of scalars and tensors are hashed. Any other object is known only by its class. */
    public static function ofValue(mixed $value): string
    {
        if (is_object($value) && !$value instanceof Tensor) {
            return get_debug_type($value);
        }
        $hash = hash_init('xxh128');
        self::feed($hash, $value, self::MAX_DEPTH, new WeakMap());
        return hash_final($hash);
    }

    /**
     * The shapes and a hash of 16 rows, which is all that the oldest checkpoints record of their data.
     *
     * @return array<string, string>
     */
    public static function sampled(Dataset $data): array
    {
        $tensors = array_filter(['samples' => $data->samples(), 'labels' => $data->labels()]);
        [$hash, $rows] = [hash_init('sha256'), min(self::SAMPLED_ROWS, count($data))];
        for ($index = 0; $index < $rows; $index++) {
            foreach ($tensors as $tensor) {
                hash_update($hash, $tensor->select(0, intdiv($index * count($data), $rows))->toBytes());
            }
        }
        return array_map(self::type(...), $tensors) + ['contents' => substr(hash_final($hash), 0, 16)];
    }

    /** Such as `float32 [19, 3]`. */
    public static function type(Tensor $tensor): string
    {
        return $tensor->dtype()->value . ' ' . Show::value($tensor->shape());
    }

    /** @param WeakMap<stdClass, true> $seen since records may refer to each other */
    private static function feed(HashContext $hash, mixed $value, int $depth, WeakMap $seen): void
    {
        $items = $depth > 0 && is_array($value) ? $value : [];
        if ($depth > 0 && $value instanceof stdClass && !$seen->offsetExists($value)) {
            $seen->offsetSet($value, true);
            $items = get_object_vars($value);
        }
        hash_update($hash, match (true) {
            $value instanceof Tensor => self::ofTensor($value),
            is_float($value) => pack('e', $value),
            is_scalar($value) => serialize($value),
            default => get_debug_type($value) . serialize(array_keys($items)),
        });
        foreach (array_keys($items) as $key) {
            self::feed($hash, $items[$key], $depth - 1, $seen);
        }
    }
}
