<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\ChurnRecipe;
use App\Journal;
use Illuminate\Support\Facades\Queue;
use Talario\Exception\FileException;
use Talario\Laravel\Facades\Talario;
use Talario\Laravel\Jobs\TrainModel;
use Talario\ModelStore;

/**
 * With real workers on Redis.
 *
 * @group redis
 */
final class QueuedTrainingTest extends LaravelCase
{
    protected function setUp(): void
    {
        parent::setUp();
        self::addCustomers(300);
        $this->startRedis();
    }

    public function testAJobTrainsFromATableAndARouteServesTheModel(): void
    {
        self::assertSame([0, "Dispatched a job to train churn.\n"], $this->artisan('talario:train churn --queue'));
        self::assertThrows(FileException::class, 'talario:train churn', static fn() => Talario::model('churn'));
        $this->work();

        self::assertSame([['name' => 'churn', 'rows' => 300]], Journal::read('trained'));
        $epochs = Journal::read('epochs');
        self::assertSame(range(1, 12), array_column($epochs, 'epoch'));
        self::assertSame(['churn', 12], [$epochs[0]['name'], $epochs[0]['maxEpochs']]);
        self::assertLessThan($epochs[0]['loss'] / 2, $epochs[11]['loss']);
        self::assertLessThan($epochs[0]['validationLoss'] / 2, $epochs[11]['validationLoss']);

        self::assertSame([true], $this->get('/churn?plan=free&visits=2&spend=10'));
        self::assertSame([false], $this->get('/churn?plan=free&visits=18&spend=10'));
        self::assertSame([[true], [false]], [$this->get('/customers/1/churn'), $this->get('/customers/2/churn')]);
    }

    public function testAKilledJobResumesAndGivesTheSameModel(): void
    {
        TrainModel::dispatch('churn');
        $worker = $this->startWorker(holdAt: 'epoch 5');
        $this->waitUntil('the worker is midway', static fn() => Journal::read('holding') !== []);
        self::kill($worker);
        self::assertFileDoesNotExist("{$this->dir}/storage/churn/talario-model.json");
        self::expire('reserved');
        $this->work();

        self::assertSame([1, 2], array_column(Journal::read('jobs'), 1));
        self::assertSame(range(1, 12), array_column(Journal::read('epochs'), 'epoch'));
        $recipe = new ChurnRecipe();
        $uninterrupted = $recipe->estimator()->fit($recipe->dataset());
        self::assertGreaterThan(5, $uninterrupted->estimator()->nIter());
        self::assertSame(ModelStore::toString($uninterrupted), ModelStore::toString(Talario::model('churn')));
        self::assertDirectoryDoesNotExist("{$this->dir}/storage/churn/.talario-training/checkpoints");
    }

    public function testAJobThatOutlastsRetryAfterTrainsOnce(): void
    {
        TrainModel::dispatch('churn');
        $first = $this->startWorker(['--once'], holdAt: 'epoch 2');
        $this->waitUntil('the worker is midway', static fn() => Journal::read('holding') !== []);
        self::assertSame(
            [1, "the model 'churn' is being trained by another process\n"],
            $this->artisan('talario:train churn'),
        );
        self::expire('reserved');
        $this->work();
        Journal::note('go', true);
        $this->finish($first);
        self::expire('delayed');
        $this->work();

        self::assertSame([1, 2, 3], array_column(Journal::read('jobs'), 1));
        self::assertSame(range(1, 12), array_column(Journal::read('epochs'), 'epoch'));
        self::assertCount(1, Journal::read('trained'));
        self::assertSame([0, []], [Queue::size(), Journal::read('failures')]);

        TrainModel::dispatch('churn');
        $this->work();
        self::assertCount(2, Journal::read('trained'), 'a new job trains again');
    }
}
