<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * Relative position bias, as in T5 and MPNet: each head adds a learned number to attention's scores, which depends on
 * the distance from query to key. Short distances have a bucket each, and longer ones share buckets on a log scale.
 *
 * @internal
 */
final class RelativeBias
{
    /** Far above that of any published model. There is a table with an entry for each distance. */
    private const MAX_DISTANCE = 1 << 16;

    /**
     * @param int $maxDistance keys that are this far away or further share the last bucket
     * @param bool $isBidirectional whether half of the buckets are for keys that come after the query
     */
    public function __construct(
        public readonly int $buckets,
        private readonly int $maxDistance,
        private readonly bool $isBidirectional,
    ) {
        Check::atLeast('config.json', 4, ['relative_attention_num_buckets' => $buckets]);
        $least = intdiv($buckets, $isBidirectional ? 4 : 2) + 1;
        Check::between('config.json', $least, self::MAX_DISTANCE, ['relative_attention_max_distance' => $maxDistance]);
    }

    /** The bucket of each distance from `-maxDistance` to `maxDistance`. */
    public function table(): Tensor
    {
        return Tensor::from(array_map($this->bucket(...), range(-$this->maxDistance, $this->maxDistance)));
    }

    /**
     * @param Tensor $weight of shape [buckets, heads]
     * @param Tensor $table what `table()` gave
     * @param Tensor $distances each key's position less each query's, of shape [queries, keys]
     * @return Tensor of shape [heads, queries, keys]
     */
    public function lookUp(Tensor $weight, Tensor $table, Tensor $distances): Tensor
    {
        $entries = $distances->clamp(-$this->maxDistance, $this->maxDistance)->add($this->maxDistance)->flatten();
        return $weight
            ->float()
            ->indexSelect(0, $table)
            ->t()
            ->indexSelect(1, $entries)
            ->unflatten(1, $distances->shape());
    }

    private function bucket(int $distance): int
    {
        $count = $this->isBidirectional ? intdiv($this->buckets, 2) : $this->buckets;
        $first = $this->isBidirectional && $distance > 0 ? $count : 0;
        [$distance, $exact] = [$this->isBidirectional ? abs($distance) : max(0, -$distance), intdiv($count, 2)];
        if ($distance < $exact) {
            return $first + $distance;
        }
        // Some distances lie on the edge of a bucket, so each step is rounded to float32, as it was in training.
        $log = self::float32(log(self::float32($distance / $exact)));
        $fraction = self::float32($log / self::float32(log($this->maxDistance / $exact)));
        return $first + min($count - 1, $exact + (int) self::float32($fraction * ($count - $exact)));
    }

    private static function float32(float $value): float
    {
        /** @var array{1: float} $rounded */
        $rounded = unpack('f', pack('f', $value));
        return $rounded[1];
    }
}
