<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Estimators\LogisticRegression;
use Talario\Pipeline;
use Talario\Tests\Saved\Orders;
use Talario\Tests\Saved\StoreCase;

final class SavedPipelineTest extends StoreCase
{
    public function testEveryTransformerGivesTheSameInANewProcess(): void
    {
        $rows = Orders::rows(6, seed: 3);
        $pipeline = new Pipeline(Orders::transformers(), new LogisticRegression());
        $pipeline->fit(Dataset::fromRows(Orders::rows(40, seed: 4), label: 'returned'))->save($this->dir);
        $name = static fn($step) => substr(strrchr($step::class, '\\'), 1) . '.php';
        self::assertEqualsCanonicalizing(
            array_map(basename(...), glob(self::ROOT . '/php/src/Transformers/*')),
            array_map($name, $pipeline->transformers()),
        );

        $code = 'require getenv("ORDERS"); use Talario\Tests\Saved\Orders;
            echo json_encode(Orders::outputs(Talario\Pipeline::load(getenv("MODEL")), Orders::rows(6, seed: 3)));';
        $environment = ['ORDERS' => __DIR__ . '/Saved/Orders.php', 'MODEL' => $this->dir];
        self::assertSame([0, json_encode(Orders::outputs($pipeline, $rows))], self::script($code, [], $environment));
    }

    public function testSavedPipelinesGiveTheirRecordedOutputs(): void
    {
        foreach (glob(__DIR__ . '/fixtures/saved-models/transformers-*') as $folder) {
            $expected = json_decode(file_get_contents("{$folder}/expected.json"), true);
            $outputs = Orders::outputs(Pipeline::load($folder), $expected['rows']);
            self::assertEqualsWithDelta($expected, $outputs + $expected, 1e-5);
            self::assertSame($expected['labels'], $outputs['labels']);
        }
    }

    public function testALargeVocabularyTrainsInUnderAGigabyte(): void
    {
        [$status, $output] = self::php(['-d', 'memory_limit=128M', __DIR__ . '/fixtures/many_texts.php']);
        $result = json_decode($output, true);
        self::assertSame([0, 50_000], [$status, $result['terms'] ?? null], $output);
        self::assertGreaterThan(0.9, $result['score']);
        self::assertLessThan(1e9, $result['peakBytes']);
    }

    public function testTheForecastBeatsRepeatingLastYear(): void
    {
        [$status, $output] = self::php([self::ROOT . '/examples/sales-forecast.php', $this->dir]);
        self::assertSame(
            [0, 1],
            [
                $status,
                preg_match(
                    '/last year +([\d.]+)%.*the model +([\d.]+)%.*"2015-08-01":\{"Austin":3\d{3}/s',
                    $output,
                    $errors,
                ),
            ],
            $output,
        );
        self::assertLessThan(0.7 * $errors[1], $errors[2]);
    }

    public function testTheCreditExampleCalibratesAndRefuses(): void
    {
        mt_srand(1);
        $lines = ['Status,Records,Home,Job,Seniority,Time,Expenses,Income,Assets,Debt,Amount,Price'];
        for ($loan = 0; $loan < 2000; $loan++) {
            [$hasRecords, $numbers] = [($loan % 5) === 0, array_map(static fn(): int => mt_rand(0, 2000), range(1, 8))];
            $status = mt_rand(1, 100) <= ($hasRecords ? 60 : 5) ? 'bad' : 'good';
            $lines[] = implode(',', [$status, $hasRecords ? 'yes' : 'no', 'rent', 'fixed', ...$numbers]);
        }
        mkdir($this->dir);
        file_put_contents("{$this->dir}/loans.csv", implode("\n", $lines));
        [$status, $output] = self::php([
            self::ROOT . '/examples/credit-decision.php',
            "{$this->dir}/loans.csv",
            $this->dir,
        ]);
        $pattern = '/^([\d.]+) of.*balanced +([\d.]+).*calibrated +([\d.]+).*"refuse".*"reasons":\["Records"/s';
        self::assertSame([0, 1], [$status, preg_match($pattern, $output, $rates)], $output);
        self::assertGreaterThan($rates[1] + 0.1, $rates[2]);
        self::assertEqualsWithDelta((float) $rates[1], (float) $rates[3], 0.02);
    }

    public function testTheExamplesRun(): void
    {
        $endings = [
            'table-classification' => '/says: Gentoo\n$/',
            'table-regression' => '/mlp +R² 0\.850 .*The best has R² 0\.854 on the test rows/s',
            'text-classification' => '/REFUND +billing .*parcel +delivery .*password +account /s',
        ];
        foreach ($endings as $name => $ending) {
            [$status, $output] = self::php([self::ROOT . "/examples/{$name}.php", $this->dir]);
            self::assertSame([0, 1], [$status, preg_match($ending, $output)], $output);
        }
    }
}
