<?php

declare(strict_types=1);

namespace Talario\Tests;

use Random\Engine\Mt19937;
use Random\Randomizer;
use Talario\Dataset;
use Talario\Estimators\Ridge;
use Talario\Exception\FileException;
use Talario\ModelStore;
use Talario\Pipeline;
use Talario\Tests\Saved\StoreCase;
use Talario\Transformers\DateFeatures;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\SimpleImputer;
use Talario\Transformers\StandardScaler;

/**
 * One table is written in random spellings. A model fitted on that file, saved and loaded, must predict as one fitted
 * on the values themselves: for rows one at a time, as a batch, and from a file that was loaded on its own.
 */
final class SpellingPropertyTest extends StoreCase
{
    private const CATEGORIES = [
        ['yes', 'no', 'unsure'],
        ['4020', '8010', 'A-1010', 'W1A'],
        ['3.1', '3.10', 'beta', 'nightly'],
        ['NA', 'AT', 'PE'],
        ['2023-05', '2023-06', 'earlier', 'later'],
        ['5%', '+5', 'none', 'other', 'all', 'some'],
    ];

    private Randomizer $random;

    public function testEveryWayToGiveRowsPredictsAsTheirValuesDo(): void
    {
        $loaded = 0;
        foreach (range(1, 60) as $seed) {
            $this->random = new Randomizer(new Mt19937($seed));
            [$categories, $missing] = [$this->pick(self::CATEGORIES), $this->pick(['', 'NULL', 'unknown', '-77'])];
            [$spell, $delimiter] = [$this->spelling($missing), $this->pick([',', ';', "\t"])];
            $training = array_map(fn($at) => $this->row($categories[$at % count($categories)]), range(0, 23));
            // These two cells show the decimal mark and the order of day and month.
            $training[0] = [...$training[0], 'price' => 1234.5, 'day' => '2001-02-28'];
            $rows = array_map(fn() => $this->row($this->pick($categories)), range(1, $this->random->getInt(1, 4)));
            $expected = self::model()
                ->fit(Dataset::fromRows($training, 'y', ['kind' => 'string']))
                ->predict($rows);

            $file = $this->file(array_map($spell, $training), $delimiter);
            $fitted = self::model()->fit(Dataset::load($file, 'y', missing: [$missing], yearsFrom: 1925));
            [$model, $spelled] = [ModelStore::fromString(ModelStore::toString($fitted)), array_map($spell, $rows)];
            $file = $this->file($spelled, $delimiter);
            $results = [
                'singly' => array_map(static fn($row) => $model->predict([$row])[0], $spelled),
                'as a batch' => $model->predict($spelled),
                'as text' => $model->predict(self::loadText($file)),
            ];
            try {
                $results['from a file'] = $model->predict(Dataset::load($file));
                $loaded++;
            } catch (FileException $error) {
                // A few rows may not show their own spelling, and then the file asks.
                self::assertMatchesRegularExpression(
                    '/pass (decimal|dateFormat|yearsFrom|types):/',
                    $error->getMessage(),
                );
            }
            foreach ($results as $way => $result) {
                self::assertSame($expected, $result, "seed {$seed}, {$way}: " . json_encode($spelled));
            }
        }
        self::assertGreaterThan(25, $loaded);
    }

    private static function model(): Pipeline
    {
        $steps = [new SimpleImputer(), new DateFeatures(), new StandardScaler(), new OneHotEncoder()];
        return new Pipeline($steps, new Ridge());
    }

    private function pick(array $choices): mixed
    {
        return $choices[$this->random->getInt(0, count($choices) - 1)];
    }

    private function row(string $kind): array
    {
        $int = $this->random->getInt(...);
        return [
            'price' => $this->pick([null, (float) $int(1000, 9999), (float) $int(1000, 9999), $int(1, 40_000) / 4.0]),
            'share' => $int(1, 999) / 1000,
            'day' => sprintf('%d-%02d-%02d', $this->pick([1927, 1988, 2001, 2024]), $int(1, 12), $int(1, 16)),
            'paid' => $int(0, 1) === 1,
            'kind' => $kind,
            'y' => $int(0, 99),
        ];
    }

    /** A function that writes the cells of a row in one random locale. */
    private function spelling(string $missing): callable
    {
        [$mark, $separator] = $this->pick([['.', ','], ['.', ''], [',', '.'], [',', '.'], [',', "\u{a0}"]]);
        [$money, $truths] = [$this->pick(['%s', '%s', '$%s', '%s €']), $this->pick([['no', 'yes'], ['FALSE', 'TRUE']])];
        $dates = $this->pick(['Y-m-d', 'd/m/Y', 'm/d/Y', 'j/n/y', 'd.m.y', 'j M Y']);
        $number = static fn(float $value, int $places) => number_format($value, $places, $mark, $separator);
        return static fn(array $row) => [
            'price' => $row['price'] === null
                ? $missing
                : sprintf($money, $number($row['price'], fmod($row['price'], 1) === 0.0 ? 0 : 2)),
            'share' => $number($row['share'] * 100, 1) . '%',
            'day' => date_create($row['day'])->format($dates),
            'paid' => $truths[(int) $row['paid']],
        ] + $row;
    }

    private function file(array $rows, string $delimiter): string
    {
        $file = fopen($this->dir, 'w');
        foreach ([array_keys($rows[0]), ...$rows] as $cells) {
            fputcsv($file, $cells, $delimiter, escape: '');
        }
        fclose($file);
        return $this->dir;
    }
}
