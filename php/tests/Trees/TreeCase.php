<?php

declare(strict_types=1);

namespace Talario\Tests\Trees;

use Random\Engine\Mt19937;
use Random\Randomizer;
use Talario\Dataset;
use Talario\Tests\Saved\StoreCase;

abstract class TreeCase extends StoreCase
{
    protected const RENTS = ['Oslo' => 900, 'Rome' => 300, 'Zürich' => 1500, 'Bern' => 600, 'Riga' => 0];

    /** What `record_trees.py` recorded. */
    protected static function recorded(): array
    {
        static $recorded;
        return $recorded ??= json_decode(gzdecode(file_get_contents(__DIR__ . '/../fixtures/trees.json.gz')), true);
    }

    /** The rent follows the area and the city. It is 400 more on a Saturday, and 500 more where the floor is missing. */
    protected static function flats(int $count): array
    {
        [$random, $rows] = [new Randomizer(new Mt19937(1)), []];
        for ($row = 0; $row < $count; $row++) {
            [$area, $day] = [$random->getInt(200, 1200) / 10, 1_700_000_000 + (86_400 * $random->getInt(0, 700))];
            [$city, $floor] = [
                array_keys(self::RENTS)[$random->getInt(0, 4)],
                [null, 1, 2, 3, 4, 5][$random->getInt(0, 5)],
            ];
            $extra = (gmdate('D', $day) === 'Sat' ? 400 : 0) + ($floor === null ? 500 : 0) + $random->getInt(-50, 50);
            $rent = 1000 + (10 * $area) + self::RENTS[$city] + $extra;
            $rows[] = [
                'id' => "flat {$row}",
                'area' => $area,
                'city' => $city,
                'day' => gmdate('Y-m-d', $day),
                'floor' => $floor,
                'rent' => $rent,
            ];
        }
        return $rows;
    }

    protected static function rents(int $count): Dataset
    {
        return Dataset::fromRows(self::flats($count), 'rent');
    }

    /** With the rent as one of two or three classes. */
    protected static function bands(int $count, array $names): Dataset
    {
        $band = static fn(array $row): array => [
            'rent' => $names[min(count($names) - 1, (int) ($row['rent'] > 2300) + (int) ($row['rent'] > 3000))],
        ] + $row;
        return Dataset::fromRows(array_map($band, self::flats($count)), 'rent');
    }

    protected static function total(array $explanation): float
    {
        return $explanation['base'] + array_sum($explanation['contributions']);
    }
}
