<?php

declare(strict_types=1);

namespace Talario\Tests\Trees;

use Talario\Classifier;
use Talario\Estimators\HistGradientBoostingClassifier;
use Talario\Exception\ArgumentException;
use Talario\ModelStore;

final class SavingTest extends TreeCase
{
    public function testWhatEarlierReleasesSavedGivesTheSameOutputs(): void
    {
        $folders = glob(__DIR__ . '/../fixtures/saved-models/trees-*');
        self::assertNotEmpty($folders);
        foreach ($folders as $folder) {
            $expected = json_decode(file_get_contents("{$folder}/expected.json"), true);
            $rows = $expected['rows'];
            $model = ModelStore::load($folder);
            $outputs = $model instanceof Classifier ? $model->predictProba($rows) : $model->predict($rows);
            self::assertEqualsWithDelta($expected['outputs'], $outputs, 1e-9, $folder);
            self::assertEqualsWithDelta($expected['explanations'], $model->explain($rows), 1e-9, $folder);
        }
    }

    public function testAFittedModelSurvivesSerialize(): void
    {
        $model = (new HistGradientBoostingClassifier(maxIter: 2))->fit(self::bands(100, [1, 2, 3]));
        $copy = unserialize(serialize($model));
        self::assertSame([2, $model->predictProba(self::flats(3))], [
            $copy->nIter(),
            $copy->predictProba(self::flats(3)),
        ]);
    }

    public function testTreesThatDoNotFitTheRestOfTheModelAreRefused(): void
    {
        // No other test loads these trees, which the process would then have kept whole.
        $saved = (new HistGradientBoostingClassifier(maxIter: 7))->fit(self::bands(100, [1, 2, 3]))->toSaved();
        [$flipped, $fewer] = [$saved, $saved];
        $flipped['fit']['model']['trees'] = $saved['fit']['model']['trees']->flip([0]);
        $fewer['fit']['target']['classes'] = [1, 2];
        foreach (['the trees are damaged' => $flipped, 'the trees have 3 classes' => $fewer] as $message => $damaged) {
            self::assertThrows(
                ArgumentException::class,
                $message,
                static fn() => HistGradientBoostingClassifier::fromSaved($damaged),
            );
        }
    }
}
