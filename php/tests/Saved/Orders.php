<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Random\Engine\Mt19937;
use Random\Randomizer;
use Talario\Pipeline;
use Talario\Transformers;

/** A made-up table that gives every transformer something to do. */
final class Orders
{
    public static function rows(int $count, int $seed): array
    {
        $random = new Randomizer(new Mt19937($seed));
        $pick = static fn(...$from) => $from[$random->getInt(0, count($from) - 1)];
        return array_map(
            static fn() => [
                'price' => $pick(null, $random->getInt(1, 9999) / 100, $random->getInt(1, 99) / 100),
                'items' => $random->getInt(1, 9),
                'weight' => $random->getInt(1, 999) / 10,
                'town' => $pick('Oslo', 'Zürich', '007', 'Lima', null),
                'size' => $pick('S', 'M', 'L'),
                'day' => gmdate('Y-m-d', $random->getInt(1_600_000_000, 1_700_000_000)),
                'note' => $pick('too small', 'très bien', 'late again') . ' ' . $pick('thanks', 'sorry'),
                'returned' => $pick('01', '1', 'no'),
            ],
            range(1, $count),
        );
    }

    public static function transformers(): array
    {
        return [
            new Transformers\SimpleImputer(),
            new Transformers\DateFeatures(parts: ['month', 'dayOfWeek']),
            new Transformers\RobustScaler('price', quantileRange: [10, 90]),
            new Transformers\MinMaxScaler('items', featureRange: [-1, 1]),
            new Transformers\StandardScaler(['weight', 'day_month']),
            new Transformers\PCA(2, ['price', 'items', 'weight'], whiten: true),
            new Transformers\OrdinalEncoder('size', categories: ['size' => ['S', 'M', 'L']]),
            new Transformers\OneHotEncoder('town', maxCategories: 3),
            new Transformers\TfidfVectorizer(ngramRange: [1, 2], maxFeatures: 8),
        ];
    }

    public static function outputs(Pipeline $pipeline, array $rows): array
    {
        return [
            'features' => $pipeline->transform($rows)->samples()->toArray(),
            'chances' => $pipeline->predictProba($rows),
            'labels' => $pipeline->predict($rows),
        ];
    }
}
