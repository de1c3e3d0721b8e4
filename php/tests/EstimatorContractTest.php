<?php

declare(strict_types=1);

namespace Talario\Tests;

use ArrayObject;
use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Incremental;
use Talario\ModelStore;
use Talario\TalarioException;
use Talario\Tensor;
use Talario\Tests\Saved\Houses;
use Talario\Tests\Saved\StoreCase;

/**
 * What every class in `Talario\Estimators` must do.
 *
 * @mago-expect lint:kan-defect Each test loops over its cases.
 */
final class EstimatorContractTest extends StoreCase
{
    /** The first release's distances between sparse rows cancelled. These are scikit-learn's results for its rows. */
    private const CORRECTED = ['estimators-1-KNeighborsRegressor-sparse' => [
        310_268.18,
        407_378.49,
        414_975.15,
        424_833.75,
    ]];

    public static function estimators(): array
    {
        return array_combine(Houses::names(), array_chunk(Houses::names(), 1));
    }

    /** Trees take text and missing cells. */
    private static function needsNumbers(string $name): bool
    {
        return preg_match('/Boosting|Forest/', $name) === 0;
    }

    public static function incrementalEstimators(): array
    {
        $isIncremental = static fn(array $name): bool => is_a(
            "Talario\\Estimators\\{$name[0]}",
            Incremental::class,
            true,
        );
        return array_filter(self::estimators(), $isIncremental);
    }

    /** @dataProvider estimators */
    public function testLoadsInANewProcessWithTheSameOutputs(string $name): void
    {
        $estimator = Houses::estimator($name);
        $expected = Houses::outputs($estimator->fit(Houses::for($estimator)), Houses::queries());
        foreach ($this->copies($estimator) as $copy) {
            self::assertSame($expected, Houses::outputs($copy, Houses::queries()));
        }
        $code = 'use Talario\Tests\Saved\Houses; require getenv("HOUSES");
            echo serialize(Houses::outputs(Talario\ModelStore::load(getenv("MODEL")), Houses::queries()));';
        $environment = ['HOUSES' => __DIR__ . '/Saved/Houses.php', 'MODEL' => $this->dir, 'TALARIO_DEVICE' => 'cpu'];
        self::assertSame([0, serialize($expected)], self::script($code, environment: $environment));
    }

    public function testWhatEarlierReleasesSavedGivesTheSameOutputs(): void
    {
        $folders = glob(__DIR__ . '/fixtures/saved-models/estimators-*');
        self::assertGreaterThanOrEqual(count(Houses::names()), count($folders));
        foreach ($folders as $folder) {
            $expected = json_decode(file_get_contents("{$folder}/expected.json"), true);
            $expected['outputs'][0] = self::CORRECTED[basename($folder)] ?? $expected['outputs'][0];
            $estimator = ModelStore::load($folder);
            $data = $expected['sparse'] ? Houses::oneHot(Houses::for($estimator), 6, true) : Houses::for($estimator);
            [$predictions, $probabilities] = Houses::outputs($estimator, $data->slice(-4));
            self::assertEqualsWithDelta(
                $expected['outputs'][0],
                $predictions,
                is_float($predictions[0]) ? 1 : 0,
                $folder,
            );
            self::assertEqualsWithDelta($expected['outputs'][1], $probabilities, 1e-5, $folder);
            $estimator instanceof Incremental && $estimator->partialFit($data);
        }
    }

    /** @dataProvider estimators */
    public function testASeededFitForgetsTheLastAndLeavesTheGeneratorAlone(string $name): void
    {
        $first = Houses::estimator($name);
        $data = Houses::for($first);
        $second = ModelStore::fromString(ModelStore::toString($first));
        $first->fit($data);
        Engine::manualSeed(77);
        $state = Engine::getRngState();
        Engine::noGrad(static fn() => $second->fit($data->head(30))->fit($data));
        self::assertSame(ModelStore::toString($first), ModelStore::toString($second));
        self::assertTrue($state->equal(Engine::getRngState()));
    }

    /** @dataProvider estimators */
    public function testAFailedFitOrAClonesFitChangesNothing(string $name): void
    {
        $estimator = Houses::estimator($name);
        $data = Houses::for($estimator);
        $saved = ModelStore::toString($estimator->fit($data));
        $broken = $data->concat(Dataset::fromRows(
            [['rate' => null] + $data->rows()->current()],
            $data->label(),
            $data->schema(),
        ));
        foreach ($estimator instanceof Incremental ? ['fit', 'partialFit'] : ['fit'] as $method) {
            self::needsNumbers($name)
                && self::assertThrows(
                    ArgumentException::class,
                    "row 91 of column 'rate' is missing",
                    static fn() => $estimator->$method($broken),
                );
            self::assertThrows(
                ArgumentException::class,
                'has 0 rows',
                static fn() => $estimator->$method($data->head(0)),
            );
            self::assertNotSame($saved, ModelStore::toString((clone $estimator)->$method($data->head(30))));
        }
        self::assertSame($saved, ModelStore::toString($estimator));
    }

    /** @dataProvider estimators */
    public function testTakesRowsDatasetsAndTensors(string $name): void
    {
        $estimator = Houses::estimator($name);
        $data = Houses::for($estimator);
        $expected = $estimator->fit($data)->predict($data);
        $delta = is_float($expected[0]) ? 1 : 0;
        $asPosted = static fn(array $row): array => ['note' => 'x'] + array_reverse(array_map(strval(...), $row));
        self::assertSame($expected, $estimator->predict(array_map($asPosted, [...$data->rows()])));
        self::assertSame($expected, $estimator->predict($data->select(array_reverse(Houses::FEATURES))));
        self::assertEqualsWithDelta($expected, $estimator->predict($data->samples()), $delta);
        self::assertSame([[], []], Houses::outputs($estimator, []));

        self::assertEqualsWithDelta($expected, $estimator->fit($data->materialize())->predict($data), $delta);
        $unnamed = Dataset::fromTensors($data->samples(), $data->labels());
        $positional = $estimator->fit($unnamed)->predict($data->samples());
        self::assertEqualsWithDelta($positional, $estimator->predict($data->samples()->toArray()), $delta);
        self::assertSame([], $estimator->predict([]));
        self::assertThrows(
            TalarioException::class,
            'rows of 4 numbers, and these have 3',
            static fn() => $estimator->predict([[1, 2, 3]]),
        );
    }

    /** @dataProvider estimators */
    public function testARowKeepsItsKeyAndItsResultInAnyBatch(string $name): void
    {
        $estimator = Houses::estimator($name);
        $rows = array_combine([40, 'b', 2, 0], array_slice(Houses::rows(), -4));
        $together = Houses::outputs($estimator->fit(Houses::for($estimator)), $rows);
        self::assertSame([40, 'b', 2, 0], array_keys($together[0]));
        self::assertSame($together, Houses::outputs($estimator, new ArrayObject($rows)));
        $alone = static fn(array $row): array => Houses::outputs($estimator, [$row]);
        $singly = array_map($alone, $rows);
        self::assertSame(array_values($together[0]), array_column(array_column($singly, 0), 0));
        self::assertSame(array_values($together[1]), array_column(array_column($singly, 1), 0));
    }

    /** @dataProvider estimators */
    public function testNamesWhatIsWrongWithItsInput(string $name): void
    {
        $estimator = Houses::estimator($name);
        $data = Houses::for($estimator);
        $row = Houses::rows()[0];
        $cases = [
            "{$name}: it is not fitted" => static fn() => $estimator->predict([$row]),
            'no columns to learn from' => static fn() => $estimator->fit($data->drop(Houses::FEATURES)),
            "row 1 lacks 'year'" => static fn() => $estimator->fit($data)->predict([array_diff_key($row, [
                'year' => 0,
            ])]),
            "needs a column 'year'" => static fn() => $estimator->score($data->drop('year')),
        ];
        $ofNumbers = [
            "column 'rooms' has type string; make numbers of it with a OneHotEncoder" =>
                static fn() => $estimator->fit($data->cast(['rooms' => 'string'])),
            "column 'area' is missing" => static fn() => $estimator->predict([['area' => null] + $row]),
            'in row 1, column 3 is NAN' => static fn() => $estimator->predict(Tensor::from([[1.0, 2.0, NAN, 4.0]])),
        ];
        foreach ($cases + (self::needsNumbers($name) ? $ofNumbers : []) as $message => $action) {
            self::assertThrows(TalarioException::class, $message, $action);
        }
    }

    /** @dataProvider estimators */
    public function testLearnsFromSparseColumns(string $name): void
    {
        $estimator = Houses::estimator($name, width: 8);
        $data = Houses::for($estimator)->drop('year');
        [$sparse, $dense] = [Houses::oneHot($data, 6, true), Houses::oneHot($data, 6, false)];
        $expected = (clone $estimator)->fit($dense)->score($dense);
        // A perceptron cannot centre sparse columns, so its few epochs end elsewhere. A forest draws them in another order.
        $delta = match (true) {
            str_starts_with($name, 'MLP') => 0.35,
            str_contains($name, 'Forest') => 0.05,
            default => 1e-4 * abs($expected),
        };
        self::assertEqualsWithDelta($expected, $estimator->fit($sparse)->score($sparse), $delta);
        $loaded = ModelStore::fromString(ModelStore::toString($estimator));
        self::assertSame(Houses::outputs($estimator, $sparse), Houses::outputs($loaded, $sparse));
    }

    /** @dataProvider incrementalEstimators */
    public function testGoesOnAfterASaveAsIfThereWereNone(string $name): void
    {
        $estimator = Houses::estimator($name);
        $data = Houses::for($estimator);
        $loaded = ModelStore::fromString(ModelStore::toString($estimator->partialFit($data->head(40))));
        foreach ([$estimator, $loaded] as $each) {
            $each->partialFit($data->slice(40)->select([$data->label(), ...array_reverse(Houses::FEATURES)]));
        }
        self::assertSame(ModelStore::toString($estimator), ModelStore::toString($loaded));
    }

    /** @dataProvider estimators */
    public function testRefusesASavedModelOfTheWrongForm(string $name): void
    {
        $estimator = Houses::estimator($name);
        ModelStore::save($estimator->fit(Houses::for($estimator)), $this->dir);
        $metadata = $this->metadata();
        foreach (array_keys(array_filter(
            $metadata['objects'][0]['data']['map']['fit']['map']['model']['map'],
        )) as $field) {
            $damaged = $metadata;
            $damaged['objects'][0]['data']['map']['fit']['map']['model']['map'][$field] = 'wrong';
            $this->rewrite($damaged);
            self::assertThrows(FileException::class, "{$field} must be", fn() => ModelStore::load($this->dir));
        }
    }

    public function testAModelStaysOnItsDevice(): void
    {
        $device = self::vulkan()['id'];
        $estimator = Houses::estimator('MLPClassifier');
        $data = Houses::for($estimator);
        $expected = (clone $estimator)->partialFit($data)->partialFit($data)->score($data);
        $estimator->partialFit($data);
        Engine::setDefaultDevice($device);
        self::assertSame($expected, $estimator->partialFit($data)->score($data));
        self::assertSame($device, Engine::defaultDevice());
    }
}
