<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use App\Journal;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Support\Facades\Bus;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Queue;
use Illuminate\Support\Facades\Schema;
use Talario\Exception\ArgumentException;
use Talario\Laravel\Facades\Talario;
use Talario\Laravel\Jobs\PredictRows;
use Talario\Laravel\Jobs\TrainModel;

final class BatchPredictionTest extends LaravelCase
{
    private static function runAll(array $jobs): void
    {
        array_map(Bus::dispatchSync(...), $jobs);
    }

    /** @group redis */
    public function testEveryRowIsScoredThoughAWorkerIsKilled(): void
    {
        self::addCustomers(1050);
        TrainModel::dispatchSync('churn');
        $this->startRedis();
        array_map(Bus::dispatch(...), PredictRows::chunks('churn', Customer::query(), 'will_churn', chunkSize: 100));
        self::assertSame(11, Queue::size());

        $victim = $this->startWorker(holdAt: 'update 150');
        $this->waitUntil('a worker is amid its second job', static fn() => Journal::read('holding') !== []);
        $survivor = proc_get_status($this->startWorker())['pid'];
        $attempts = static fn() => array_column(
            array_filter(Journal::read('jobs'), static fn($job) => $job[0] === $survivor),
            1,
        );
        $this->waitUntil('both have a job', static fn() => $attempts() !== []);
        self::kill($victim);
        $this->waitUntil('only the killed job is left', static fn() => Queue::size() === 1);
        self::assertSame(range(101, 200), Customer::whereNull('will_churn')->pluck('id')->all());
        self::expire('reserved');
        $this->waitUntil('the queue is empty', static fn() => Queue::size() === 0);

        self::assertSame([[...array_fill(0, 9, 1), 2], []], [$attempts(), Journal::read('failures')]);
        $customers = Customer::all();
        self::assertSame(Talario::predict('churn', $customers), $customers->pluck('will_churn')->all());
        self::assertGreaterThan(1000, Customer::whereColumn('will_churn', 'churned')->count());
    }

    public function testOnlyTheQuerysRowsAreWrittenHoweverOftenAJobRuns(): void
    {
        self::addCustomers(30);
        Talario::fake(['churn' => static fn(array $row) => "it's {$row['visits']}?"]);
        Customer::whereKey(4)->delete();
        $query = Customer::select('visits')->where('id', '<', 6)->orWhere('id', '>', 28)->orderByDesc('visits');
        $jobs = PredictRows::chunks('churn', $query, into: 'note', chunkSize: 2);
        Customer::whereKey([29, 30])->forceDelete();
        self::runAll([...$jobs, ...$jobs]);
        self::assertCount(3, $jobs);
        self::assertSame(
            [1 => "it's 0?", 2 => "it's 7?", 3 => "it's 14?", 5 => "it's 8?"],
            DB::table('customers')->whereNotNull('note')->pluck('note', 'id')->all(),
        );
        self::assertSame([], PredictRows::chunks('churn', Customer::where('id', 0), 'note'));
    }

    public function testAPlainQueryWithAPrefixAnAliasAndTextKeys(): void
    {
        Schema::connection('prefixed')->create('codes', static function (Blueprint $table): void {
            $table->string('code');
            $table->string('a "b"')->nullable();
        });
        $table = static fn(string $name) => DB::connection('prefixed')->table($name);
        $table('codes')->insert([['code' => "o'x"], ['code' => '007'], ['code' => '7']]);
        Talario::fake(['churn' => static fn(array $row) => "<{$row['code']}>"]);
        self::runAll(PredictRows::chunks('churn', $table('codes as c'), 'a "b"', chunkSize: 2, key: 'c.code'));
        self::assertSame(
            ["<o'x>", '<007>', '<7>'],
            array_map(static fn($row) => $row->{'a "b"'}, $table('codes')->get()->all()),
        );
    }

    public function testPretrainedModelsTakeTheOneColumnOfText(): void
    {
        self::addCustomers(3);
        $texts = ['free', 'team', 'solo'];
        self::runAll(PredictRows::chunks('mood', Customer::select('plan'), 'note'));
        self::assertSame(Talario::model('mood')->predict($texts), Customer::pluck('note')->all());
        foreach ([Customer::select('plan'), DB::table('customers')->select('plan')] as $query) {
            Customer::query()->update(['embedding' => null]);
            self::runAll(PredictRows::chunks('search', $query, 'embedding'));
            $stored = array_column(Customer::all()->toArray(), 'embedding');
            self::assertSame(Talario::model('search')->embed($texts)->toArray(), $stored);
        }
        self::assertThrows(
            ArgumentException::class,
            "cannot predict the rows of 'customers' from 1 to 3: row 1 has 2 columns, and this model takes one",
            static fn() => self::runAll(PredictRows::chunks('search', Customer::select('plan', 'visits'), 'embedding')),
        );
    }

    /** @group redis */
    public function testJobsGoInABatchThatCanBeCancelled(): void
    {
        DB::statement('create table job_batches (id, name, total_jobs int, pending_jobs int, failed_jobs int,
            failed_job_ids, options, cancelled_at, created_at, finished_at)');
        self::addCustomers(300);
        TrainModel::dispatchSync('churn');
        $this->startRedis();
        $kept = Bus::batch(PredictRows::chunks('churn', Customer::where('id', '<=', 50), 'will_churn', 20))->dispatch();
        Bus::batch(PredictRows::chunks('churn', Customer::where('id', '>', 50), 'will_churn'))
            ->dispatch()
            ->cancel();
        $this->work();
        self::assertSame([3, true], [$kept->fresh()->processedJobs(), $kept->fresh()->finished()]);
        self::assertSame(range(1, 50), Customer::whereNotNull('will_churn')->pluck('id')->all());
    }

    public function testWhatWouldWriteTheWrongCellsIsRefused(): void
    {
        self::addCustomers(6);
        Talario::fake(['churn' => 'x']);
        $joined = Customer::select('customers.plan')->join('customers as next', 'next.id', 'customers.visits');
        $cases = [
            "has no column 'note = 1; --'" => [Customer::query(), 'note = 1; --'],
            "has no column 'next.id'" => [$joined, 'note', 'key' => 'next.id'],
            "cannot go into 'id', which is the key" => [Customer::query(), 'id'],
            'without limit() or offset()' => [Customer::limit(3), 'note'],
            'not on a subquery' => [DB::query()->fromSub(Customer::query(), 'c'), 'note'],
            "'plan' is not unique in the table" => [Customer::where('id', '<', 3), 'note', 'key' => 'plan'],
        ];
        foreach ($cases as $message => $arguments) {
            $run = static fn() => self::runAll(PredictRows::chunks('churn', ...$arguments));
            self::assertThrows(ArgumentException::class, $message, $run);
        }
        $unknown = static fn() => PredictRows::chunks('chrun', Customer::query(), 'note');
        self::assertThrows(ArgumentException::class, "no model 'chrun'", $unknown);
        self::assertSame(0, Customer::whereNotNull('note')->count());
    }
}
