<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use Talario\Dataset;
use Talario\Internal\Statistics;

/**
 * How empty and how large each column of a table is. A pipeline saves this, so that a file that is unlike its training
 * set can be noticed.
 *
 * @internal
 */
final class Extents
{
    /** @return array<array-key, list<float>> the share of missing cells, and then the least and greatest of any numbers */
    public static function of(Dataset $data): array
    {
        $extents = [];
        foreach ($data->source() instanceof FrameSource
            ? array_diff($data->schema(), ['sparse'])
            : [] as $name => $type) {
            $extent = Statistics::extent($data->source()->frame(), (string) $name);
            $extents[$name] = $type !== 'bool' && is_finite($extent[2] - $extent[1]) ? $extent : [$extent[0]];
        }
        return array_diff_key($extents, array_flip((array) ($data->label() ?? [])));
    }
}
