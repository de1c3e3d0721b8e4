<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Estimators\KNeighborsClassifier;
use Talario\Estimators\LogisticRegression;
use Talario\Estimators\MLPClassifier;
use Talario\Estimators\ModuleClassifier;
use Talario\Estimators\Ridge;
use Talario\Exception\ArgumentException;
use Talario\ModelStore;
use Talario\NN\Linear;
use Talario\Pipeline;
use Talario\TalarioException;
use Talario\Tensor;
use Talario\Tests\Saved\Houses;
use Talario\Transformers\StandardScaler;

/**
 * Classes, their weights, and labels that cannot be learnt.
 *
 * @mago-expect lint:kan-defect Each test loops over its cases.
 */
final class EstimatorLabelTest extends TestCase
{
    public static function labels(): array
    {
        return [
            'strings' => [['Zoë', 'ant'], ['Zoë', 'ant']],
            'codes' => [['007', '7', '7.0'], ['007', 7, '7.0']],
            'words for truth' => [['no', 'yes'], ['no', 'yes']],
            'ints' => [[-3, 9, 10, PHP_INT_MAX], [-3, 9, 10, PHP_INT_MAX]],
            'floats' => [[0.1, 2.0], ['0.1', 2]],
            'bools' => [[false, true], ['false', 'true']],
        ];
    }

    /** @dataProvider labels */
    public function testLabelsComeBackAsTheyWentIn(array $labels, array $keys): void
    {
        $data = self::corners(array_reverse($labels, preserve_keys: true));
        $classifier = ModelStore::fromString(ModelStore::toString((new LogisticRegression())->fit($data)));
        self::assertSame($labels, $classifier->classes());
        self::assertSame(array_reverse($labels), $classifier->predict($data));
        self::assertSame($keys, array_keys($classifier->predictProba($data)[0]));
        self::assertSame(1.0, $classifier->score($data));
    }

    public function testAnUnknownLabelIsAMiss(): void
    {
        $classifier = (new LogisticRegression())->fit(self::corners(['a', 'b']));
        self::assertSame(0.5, $classifier->score(self::corners(['c', 'b'])));
    }

    public function testYesAndNoMatchOtherWaysToWriteThem(): void
    {
        foreach ([['no', 'yes'], ['N', 'Y'], ['falsch', 'wahr'], ['0', '1']] as $classes) {
            $classifier = (new KNeighborsClassifier(1))->fit(self::corners($classes));
            foreach ([[0, 1], ['0', '1'], [0.0, 1.0], [false, true], ['FALSE', 'yes']] as [$no, $yes]) {
                self::assertSame(1.0, $classifier->score(self::corners([$no, $yes])));
                self::assertSame(0.5, $classifier->score(self::corners([$yes, $yes])));
                self::assertSame(0.0, $classifier->score(self::corners([$yes, $no])));
                self::assertSame($classes, (clone $classifier)->partialFit(self::corners([$no, $yes]))->classes());
            }
        }
        $letters = (new KNeighborsClassifier(1))->fit(self::corners(['F', 'T']));
        self::assertSame(['F', 'N', 'T'], $letters->partialFit(self::corners(['N', 'T']))->classes());
    }

    public function testAScoreOfOtherLabelsAltogetherIsRefused(): void
    {
        $classifier = (new LogisticRegression())->fit(self::corners(['ham', 'spam']));
        foreach ([[0, 1], [1, 1], ['good', 'bad']] as $labels) {
            $score = static fn() => $classifier->score(self::corners($labels));
            self::assertThrows(ArgumentException::class, "is among the classes ['ham', 'spam']", $score);
        }
        self::assertSame(0.0, $classifier->score(self::corners(['rare'])));
    }

    public function testUnicodeFormsOfALabelAreOneClass(): void
    {
        $data = self::corners(["Ko\u{308}ln", 'Bonn', 'Köln']);
        $classifier = (new LogisticRegression(100, classWeight: ["KO\u{308}LN" => 1]))->fit($data);
        self::assertSame(['Bonn', 'Köln'], $classifier->classes());
        self::assertSame(['Köln', 'Bonn', 'Köln'], $classifier->predict($data));
        self::assertSame(1.0, $classifier->score(self::corners(['KÖLN', 'bonn', "ko\u{308}ln"])));
    }

    public function testLabelsThatDifferOnlyInCaseAreMergedOrKeptAsTheUserSays(): void
    {
        [$data, $classifier] = [self::corners(['n', 'Late', 'N', 'late']), new KNeighborsClassifier(1)];
        $message = "the labels ['Late', 'late'] differ only in case; list the classes with withLabel('y', classes:";
        self::assertThrows(ArgumentException::class, $message, static fn() => $classifier->fit($data));
        self::assertSame(['Late', 'n'], $classifier->fit($data->head(2))->classes());

        $partly = $data->withLabel('y', classes: ['late', 'n', 'N']);
        $pipeline = (new Pipeline([new StandardScaler()], $classifier))->fit($partly->shuffle(1));
        $loaded = ModelStore::fromString(ModelStore::toString($pipeline));
        self::assertSame(['n', 'late', 'N', 'late'], $loaded->predict($data));
        self::assertSame(1.0, $loaded->score($data));
        self::assertSame(0.5, $loaded->score(self::corners(['N', 'LATE', 'n', 'Late'])));
        self::assertSame(['N', 'late', 'n'], (new LogisticRegression())->fit($partly->materialize())->classes());
    }

    public function testJoinedPartsKeepTheClassesThatAllOfThemDeclare(): void
    {
        $data = self::corners(['a', 'A', 'b'])->withLabel('y', classes: ['a', 'A', 'b']);
        $joined = $data->head(1)->concat($data->slice(1, 1), $data->slice(2, 1)->materialize());
        self::assertSame(['a', 'A', 'b'], (new KNeighborsClassifier(1))->fit($joined)->predict($data));
        $fit = static fn() => (new KNeighborsClassifier(1))->fit($data->concat(self::corners(['B'])));
        self::assertThrows(ArgumentException::class, 'differ only in case', $fit);
    }

    public function testPartialFitMatchesTheClassesThatItKnows(): void
    {
        $classifier = (new KNeighborsClassifier(1))->partialFit(self::corners(['open', 'done']));
        self::assertSame(
            ['done', 'open'],
            $classifier->partialFit(self::corners([2 => 'OPEN', 3 => 'Open']))->classes(),
        );
        $variants = static fn() => $classifier->partialFit(self::corners(['new', 'NEW']));
        self::assertThrows(ArgumentException::class, 'differ only in case', $variants);
        $kept = self::corners(['Done'])->withLabel('y', classes: ['Done']);
        self::assertSame(['Done', 'done', 'open'], $classifier->partialFit($kept)->classes());
    }

    public function testAClassFirstSeenInPartialFitIsLearnt(): void
    {
        $all = self::corners(['c', 'a', 'b']);
        foreach ([new MLPClassifier([8], learningRateInit: 0.03), new KNeighborsClassifier(1)] as $classifier) {
            $classifier->partialFit($all->head(1));
            for ($pass = 0; $pass < 30; $pass++) {
                $classifier->partialFit($all->head(2));
            }
            // The new class goes between the others, which must keep what they have learnt.
            self::assertSame(['c', 'a'], $classifier->partialFit($all)->predict($all->head(2)));
            for ($pass = 0; $pass < 40; $pass++) {
                $classifier->partialFit($all);
            }
            self::assertSame(['a', 'b', 'c'], $classifier->classes());
            self::assertSame(['c', 'a', 'b'], $classifier->predict($all));
        }
    }

    public function testAModuleLearnsOnlyTheClassesThatItHasOutputsFor(): void
    {
        $all = self::corners(['c', 'a', 'b']);
        $binary = (new ModuleClassifier(new Linear(4, 1), learningRateInit: 0.1, maxIter: 20))->fit($all->head(2));
        self::assertSame(['c', 'a'], $binary->predict($all->head(2)));
        self::assertThrows(ArgumentException::class, "no output for ['b']", static fn() => $binary->partialFit($all));

        $declared = new ModuleClassifier(new Linear(4, 3), learningRateInit: 0.1, classes: ['b', 'c', 'a']);
        for ($pass = 0; $pass < 45; $pass++) {
            $declared->partialFit($all->slice($pass % 3, 1));
        }
        self::assertSame(['c', 'a', 'b'], $declared->predict($all));
    }

    public function testClassWeightsShiftTheProbabilities(): void
    {
        $data = Dataset::fromTensors(Tensor::zeros([40, 1]), Tensor::arange(40)->lt(10));
        $descent = ['learningRateInit' => 0.05, 'batchSize' => 40, 'maxIter' => 60];
        foreach ([[null, 0.25], ['balanced', 0.5], [[true => 9], 0.75], [['false' => 1 / 9], 0.75]] as [
            $weights,
            $chance,
        ]) {
            $classifiers = [
                new LogisticRegression(classWeight: $weights),
                new MLPClassifier([], ...$descent, classWeight: $weights),
                new ModuleClassifier(new Linear(1, 2), ...$descent, classWeight: $weights),
            ];
            foreach ($classifiers as $classifier) {
                self::assertEqualsWithDelta($chance, $classifier->fit($data)->predictProba([[0]])[0]['true'], 0.03);
            }
        }
    }

    public function testNamesWhatIsWrongWithTheLabels(): void
    {
        [$two, $logistic] = [self::corners(['a', 'b']), new LogisticRegression()];
        $cases = [
            'has no label' => static fn() => $logistic->fit($two->drop('y')),
            "'y' is missing in 1 of the rows" => static fn() => $logistic->fit(self::corners(['a', null, 'b'])),
            "two classes or more, and every label is 'a'" => static fn() => $logistic->fit($two->head(1)),
            'use a regressor' => static fn() => $logistic->fit(Houses::labelled('price')),
            '101 different numbers' => static fn() => $logistic->fit(Dataset::fromTensors(
                Tensor::ones([101, 1]),
                Tensor::arange(101),
            )),
            'use a classifier' => static fn() => (new Ridge())->fit($two),
            'not labels of shape [2, 3]' => static fn() => (new Ridge())->fit(Dataset::fromTensors(
                Tensor::eye(2),
                Tensor::ones([2, 3]),
            )),
            "classWeight has ['c']" => static fn() => (new LogisticRegression(classWeight: ['c' => 2]))->fit($two),
            "the class 'B' twice" => static fn() => (new LogisticRegression(classWeight: ['b' => 2, 'B' => 3]))->fit(
                $two,
            ),
            'a weight of 0' => static fn() => (new LogisticRegression(classWeight: ['a' => 0, 'b' => 0]))->fit($two),
            'cannot balance' => static fn() => (new MLPClassifier(classWeight: 'balanced'))->partialFit($two),
            "'a'" => static fn() => (new MLPClassifier())
                ->partialFit(self::corners([1, 2]))
                ->partialFit($two),
            'all of one type' => static fn() => new ModuleClassifier(new Linear(4, 2), classes: [1, 'a']),
        ];
        foreach ($cases as $message => $action) {
            self::assertThrows(TalarioException::class, $message, $action);
        }
    }

    public function testARegressorReadsTextLabelsAsItsTrainingSetDid(): void
    {
        $fitted = static fn(array $labels): Ridge => (new Ridge(alpha: 1e-9))->fit(self::corners($labels));
        $german = $fitted(['1.200,0', '2.400,0', '3.600,0']);
        self::assertEqualsWithDelta(1.0, $german->score(self::corners(['1.200', '2.400', '3.600'])), 1e-6);
        self::assertThrows(
            TalarioException::class,
            'is in €, and the model was fitted on $',
            static fn() => $fitted(['$10', '$20'])->score(self::corners(['€10', '€20'])),
        );
    }

    /** A row for each label, with a 1 in the column of its key. */
    private static function corners(array $labels): Dataset
    {
        $row = static fn(int $at, mixed $label): array => array_replace([0, 0, 0, 0], [$at => 1, 'y' => $label]);
        return Dataset::fromRows(array_map($row, array_keys($labels), $labels), 'y');
    }
}
