<?php

declare(strict_types=1);

namespace Talario\Tests\Trees;

use Random\Engine\Mt19937;
use Random\Randomizer;
use SplFileInfo;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Estimators\TreeEnsemble;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\ModelStore;
use Talario\TalarioException;

/** @mago-expect lint:cyclomatic-complexity,kan-defect Each test loops over its cases. */
final class ImportTest extends TreeCase
{
    protected function tearDown(): void
    {
        is_file("{$this->dir}.model") && unlink("{$this->dir}.model");
        parent::tearDown();
    }

    private function load(string $contents, mixed ...$options): TreeEnsemble
    {
        file_put_contents("{$this->dir}.model", $contents);
        return TreeEnsemble::load(new SplFileInfo("{$this->dir}.model"), ...$options);
    }

    private static function file(string $name): string
    {
        return self::recorded()['imports'][$name]['file'];
    }

    public static function models(): array
    {
        $names = array_keys(self::recorded()['imports']);
        return array_combine($names, array_chunk($names, 1));
    }

    /** @dataProvider models */
    public function testGivesItsLibrarysPredictionsAndShapValues(string $name): void
    {
        $case = self::recorded()['imports'][$name];
        ['rows' => $rows, 'categories' => $categories] = $case;
        $model = $this->load($case['file'], categories: $categories);
        self::assertSame(is_array($case['predictions'][0]), $model instanceof Classifier);
        $predict = static fn(TreeEnsemble $own): array => $own instanceof Classifier
            ? $own->predictProba($rows)
            : $own->predict($rows);
        [$predictions, $margins] = [$predict($model), $model->decisionFunction($rows)];
        self::assertSame($predictions, $predict(ModelStore::fromString(ModelStore::toString($model))));
        foreach ($case['predictions'] as $row => $expected) {
            // XGBoost takes the first of two probabilities from the second in float32, which loses its last digits.
            foreach (array_slice(
                (array) $expected,
                count((array) $expected) === 2 ? 1 : 0,
                null,
                true,
            ) as $at => $one) {
                self::assertEqualsWithDelta($one, ((array) $predictions[$row])[$at], 1e-6 * abs($one), "row {$row}");
            }
        }
        self::assertEqualsWithDelta($case['margins'], $margins, 2e-6);
        foreach (array_keys($case['shap'][0]) as $output) {
            foreach ($model->explain($rows, count($case['shap'][0]) > 1 ? $output : null) as $row => $found) {
                self::assertSame(array_keys($rows[0]), array_keys($found['contributions']));
                $flat = [...array_values($found['contributions']), $found['base']];
                self::assertEqualsWithDelta($case['shap'][$row][$output], $flat, $name[0] === 'x' ? 3e-6 : 1e-12);
                self::assertEqualsWithDelta(
                    ((array) $margins[$row])[$output],
                    self::total($found),
                    $name[0] === 'x' ? 3e-6 : 1e-12,
                );
            }
        }
    }

    public function testNamesItsClassesAndTakesDatasets(): void
    {
        ['rows' => $rows, 'predictions' => $chances] = self::recorded()['imports']['lightgbm classes'];
        $model = $this->load(self::file('lightgbm classes'), classes: $names = ['low', 'middle', 'high']);
        $expected = array_map(static fn(array $own): string => $names[array_search(max($own), $own, true)], $chances);
        $labelled = array_map(static fn(array $row, string $band): array => $row + ['band' => $band], $rows, $expected);
        $data = Dataset::fromRows($labelled, 'band', ['city' => 'string']);
        foreach ([$model, ...$this->copies($model)] as $own) {
            self::assertSame([$names, $expected], [
                $own->classes(),
                $own->predict((static fn() => yield from $rows)()),
            ]);
            self::assertSame([1.0, $names], [$own->score($data), array_keys($own->predictProba($rows)[0])]);
        }
        self::assertSame(['floor_area', 'balance', 'city', 'shop', 'garden'], array_keys($model->schema()));
        self::assertSame('floor_area', array_key_first($model->featureImportances()));
        self::assertThrows(ArgumentException::class, 'only predicts', static fn() => $model->fit($data));
        self::assertThrows(
            ArgumentException::class,
            'has 3 classes',
            fn() => $this->load(self::file('lightgbm classes'), classes: ['a', 'b', 'b']),
        );
        self::assertThrows(
            ArgumentException::class,
            'has no classes',
            fn() => $this->load(self::file('lightgbm huber'))->classes(),
        );
    }

    public function testAFileThatWindowsOrAnEditorSavedAgainReadsTheSame(): void
    {
        foreach (['lightgbm regression', 'xgboost regression'] as $name) {
            $rows = self::recorded()['imports'][$name]['rows'];
            $expected = $this->load(self::file($name))->predict($rows);
            $text = $name[0] === 'x'
                ? str_replace(['1E-45', ',"'], ['NaN', ",\n  \""], self::file($name))
                : self::file($name);
            self::assertSame($expected, $this->load("\u{feff}" . str_replace("\n", "\r\n", $text))->predict($rows));
        }
    }

    public function testRefusesWhatItCannotReadRightByName(): void
    {
        [$xgboost, $lightgbm] = [self::file('xgboost regression'), self::file('lightgbm regression')];
        $cases = [
            "objective is 'binary:hinge'" => str_replace('reg:squarederror', 'binary:hinge', $xgboost),
            "booster is 'gblinear'" => str_replace('"gbtree"', '"gblinear"', $xgboost),
            'num_target is 2' => str_replace('"num_target":"1"', '"num_target":"2"', $xgboost),
            'the leaves are vectors' => str_replace('"size_leaf_vector":"1"', '"size_leaf_vector":"3"', $xgboost),
            "garbles categories that are not ASCII, as those of 'city'" => self::file('xgboost unicode'),
            "before 3.1 does not save the categories of 'city'" => str_replace(
                ['"cats"', '"version":[3,'],
                ['"c"', '"version":[2,'],
                $xgboost,
            ),
            'two ways to node 0' => preg_replace('/"left_children":\[1,/', '"left_children":[0,', $xgboost),
            'not among the' => preg_replace('/"right_children":\[2,/', '"right_children":[9999,', $xgboost),
            'split on feature 77' => preg_replace('/"split_indices":\[\d/', '"split_indices":[77', $xgboost),
            'EOF while parsing' => substr($xgboost, 0, -9),
            "objective is 'custom'" => str_replace("objective=regression\n", '', $lightgbm),
            "the setting 'sqrt'" => str_replace('objective=regression', 'objective=regression sqrt', $lightgbm),
            'the leaves are linear' => str_replace('is_linear=0', 'is_linear=1', $lightgbm),
            'does not say which columns they belong to' => self::file('lightgbm ordered'),
            'in tree 0, there are two ways' => preg_replace('/left_child=\S+/', 'left_child=0', $lightgbm),
            "'end of trees' is missing" => strstr($lightgbm, 'Tree=2', true),
            "'end of parameters' is missing" => strstr($lightgbm, '[max_bin:', true),
            'it is UBJSON' => "{L\0\0\0\0\0\0\0\x07learner",
            'it is a pickle' => "\x80\x04\x95",
            'it is a dump' => '[{"nodeid": 0}]',
            'LightGBM must save as text' => '{"name": "tree", "version": "v4", "tree_info": []}',
            'it is empty' => '',
        ];
        foreach ($cases as $message => $contents) {
            self::assertThrows(FileException::class, $message, fn() => $this->load($contents));
        }
        self::assertThrows(
            FileException::class,
            "categories for 'town'",
            fn() => $this->load($xgboost, categories: ['town' => ['a']]),
        );
        self::assertThrows(FileException::class, 'not a regular file', static fn() => TreeEnsemble::load(__DIR__));
    }

    public function testAnyNumberInAFileMayBeWrong(): void
    {
        [$random, $outcomes] = [new Randomizer(new Mt19937(1)), []];
        $wrong = [
            '0',
            '1',
            '2',
            '-1',
            '-7',
            '30',
            '2147483647',
            '-2147483648',
            '18446744073709551615',
            '1e308',
            'NaN',
            '',
        ];
        foreach (['xgboost classes', 'xgboost dart', 'lightgbm classes', 'lightgbm codes'] as $name) {
            $rows = array_slice(self::recorded()['imports'][$name]['rows'], 0, 9);
            preg_match_all('/-?[\d.]+(?:E-?\d+)?/i', self::file($name), $numbers, PREG_OFFSET_CAPTURE);
            for ($trial = 0; $trial < 150; $trial++) {
                [$old, $at] = $numbers[0][$random->getInt(0, count($numbers[0]) - 1)];
                try {
                    $this->load(substr_replace(
                        self::file($name),
                        $wrong[$trial % count($wrong)],
                        $at,
                        strlen($old),
                    ))->explain($rows);
                    $outcomes['read'] = true;
                } catch (TalarioException $error) {
                    self::assertStringNotContainsString('panic', $error->getMessage());
                    $outcomes['refused'] = true;
                }
            }
        }
        self::assertCount(2, $outcomes);
    }
}
