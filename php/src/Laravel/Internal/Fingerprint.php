<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Talario\Dataset;
use Talario\Estimator;
use Talario\Internal\Data\TensorSource;
use Talario\ModelStore;

/**
 * Tells whether two attempts at training have the same estimator and the same data, down to each cell.
 *
 * @internal
 */
final class Fingerprint
{
    private const BYTES_AT_ONCE = 1 << 20;

    /** @param string $scratch a folder to save the estimator in, as its weights may not fit in PHP's memory */
    public static function of(Dataset $data, Estimator $estimator, string $scratch): string
    {
        $hash = hash_init('xxh128');
        // This also finds an estimator that cannot be saved before the time is spent on it.
        ModelStore::save($estimator, $scratch);
        hash_update_file($hash, "{$scratch}/" . SavedModel::METADATA);
        foreach (self::pieces($data) as $piece) {
            hash_update($hash, $piece);
        }
        return hash_final($hash);
    }

    /** @return iterable<string> */
    private static function pieces(Dataset $data): iterable
    {
        $source = $data->source();
        if (!$source instanceof TensorSource) {
            yield serialize([$data->label(), $data->schema()]);
            foreach ($data->rows() as $row) {
                yield serialize(array_values($row));
            }
            return;
        }
        yield serialize([$source->samples->shape(), $source->names, $source->classes]);
        $rowBytes = 8 * (int) array_product(array_slice($source->samples->shape(), 1));
        foreach ($data->batches(intdiv(self::BYTES_AT_ONCE, $rowBytes + 1) + 1) as [$samples, $labels]) {
            yield $samples->toBytes() . ($labels?->toBytes() ?? '');
        }
    }
}
