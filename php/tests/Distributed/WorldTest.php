<?php

declare(strict_types=1);

namespace Talario\Tests\Distributed;

use Talario\Distributed\World;
use Talario\Exception\ArgumentException;
use Talario\Exception\DTypeException;
use Talario\Tensor;

final class WorldTest extends DistributedCase
{
    public function testWithoutALauncherTheWorldIsThisProcess(): void
    {
        [$world, $x] = [World::join(), Tensor::from([1, 2])];
        $world->barrier();
        self::assertSame([0, 1, $world], [$world->rank(), $world->size(), World::join()]);
        self::assertSame([1, 2], $world->allReduce($world->broadcast($x), 'max')->toArray());
        $world->allGather($x)[0]->zero_();
        self::assertSame([1, 2], $x->toArray());
        self::assertThrows(
            ArgumentException::class,
            'no process 1 in a world of 1',
            static fn() => $world->broadcast($x, 1),
        );
        self::assertThrows(ArgumentException::class, 'src', static fn() => $world->broadcast($x, -1));
        self::assertThrows(ArgumentException::class, "not 'mean'", static fn() => $world->allReduce($x, 'mean'));
        self::assertThrows(DTypeException::class, 'floating point', static fn() => $world->allReduce($x, 'avg'));
    }

    public function testCollectives(): void
    {
        $results = $this->results(3, <<<'PHP'
            $world = World::join();
            $rank = $world->rank();
            $reduced = fn ($values, $op, $dtype = null) => $world->allReduce(Tensor::from($values, $dtype), $op)->toArray();
            $large = Tensor::arange(100_003)->mul($rank + 1);
            $weight = Tensor::full([2, 3], (float) $rank, requiresGrad: true);
            $world->broadcast($weight->t(), 2);
            report([
                'size' => $world->size(),
                'ops' => array_map(fn ($op) => $reduced([$rank + 1.0, -$rank - 2.0], $op), ['sum', 'avg', 'product', 'min', 'max']),
                'order' => $reduced([[1e8, 1.0, -1e8][$rank], [1e8, -1e8, 1.0][$rank]], 'sum'),
                'nan' => array_map(fn ($op) => is_nan($reduced($rank === 1 ? NAN : 1.0, $op)), ['min', 'max']),
                'dtypes' => [$reduced(2 ** 60 + $rank, 'sum'), $reduced([$rank === 1, false], 'max'), $reduced(0.5, 'sum', DType::BFloat16)],
                'empty' => $world->allReduce(Tensor::zeros([0, 2]))->shape(),
                'large' => $world->allReduce($large)->equal(Tensor::arange(100_003)->mul(6)),
                'broadcast' => $weight->toArray(),
                'gathered' => array_map(fn ($each) => $each->toArray(), $world->allGather(Tensor::from([$rank, 5]))),
                'shape' => caught(fn () => $world->allReduce(Tensor::zeros([$rank === 2 ? 3 : 2]))),
                'op' => caught(fn () => $rank === 1 ? $world->barrier() : $world->allGather($large)),
                'afterwards' => $reduced(1, 'sum'),
                'seeds' => count(array_unique(array_map(fn ($each) => $each->toBytes(), $world->allGather(Tensor::rand([4]))))),
            ]);
            PHP);
        $error = ArgumentException::class . ': process 0 is at an all-';
        self::assertSame(array_fill(0, 3, [
            'size' => 3,
            'ops' => [[6.0, -9.0], [2.0, -3.0], [6.0, -24.0], [1.0, -4.0], [3.0, -2.0]],
            'order' => [0.0, 1.0],
            'nan' => [true, true],
            'dtypes' => [(3 * (2 ** 60)) + 3, [true, false], 1.5],
            'empty' => [0, 2],
            'large' => true,
            'broadcast' => [[2.0, 2.0, 2.0], [2.0, 2.0, 2.0]],
            'gathered' => [[0, 5], [1, 5], [2, 5]],
            'shape' => "{$error}reduce (Sum) of float32 [2], but process 2 is at an all-reduce (Sum) of float32 [3]",
            'op' => "{$error}gather of int64 [100003], but process 1 is at a barrier",
            'afterwards' => 3,
            'seeds' => 1,
        ]), $results);
    }

    public function testProcessesShareTheCoresAndKeepTheirOwnSeeds(): void
    {
        $code =
            'Engine::manualSeed((int) getenv("OMPI_COMM_WORLD_RANK")); World::join();'
            . 'report([Engine::threads(), Engine::getRngState()[0]->item()]);';
        [[$cores]] = $this->results(0, $code);
        self::assertSame([[$cores, 0]], $this->results(1, $code));
        self::assertSame([[max(1, $cores >> 1), 0], [max(1, $cores >> 1), 1]], $this->results(2, $code));
    }

    public function testNoLauncherEndsInLoneRuns(): void
    {
        $code = 'report(caught(fn () => Runs::cnn()));';
        foreach ([
            'Open MPI cannot be loaded' => ['OMPI_COMM_WORLD_SIZE' => '2', 'TALARIO_MPI' => '/nonexistent.so'],
            "is not Open MPI's" => ['OMPI_COMM_WORLD_SIZE' => '2', 'TALARIO_MPI' => 'libm.so.6'],
            'has started 2 processes, but Open MPI finds 1' => ['OMPI_COMM_WORLD_SIZE' => '2'],
            'MPICH or Intel MPI' => ['PMI_SIZE' => '2', 'MPI_LOCALNRANKS' => '2'],
            '--mpi=pmix' => ['SLURM_STEP_NUM_TASKS' => '2'],
        ] as $cause => $environment) {
            self::assertStringContainsString($cause, $this->launch(0, $code, $environment)[2][0]);
        }
    }

    public function testProcessesThatDifferAreRefusedAndCanGoOn(): void
    {
        $results = $this->results(2, <<<'PHP'
            $rank = World::join()->rank();
            $fit = function (int $seed = 1, int $data = 1, float $lr = 0.1, float $p = 0.5, ?float $clip = null, ...$options) {
                Engine::manualSeed($seed);
                $model = new \Talario\NN\Sequential(new \Talario\NN\Dropout($p), new \Talario\NN\Linear(6, 3));
                $optimizer = new \Talario\Optim\SGD($model->parameters(), $lr);
                Engine::manualSeed($data);
                $trainer = new Trainer($model, $optimizer, new \Talario\NN\CrossEntropyLoss(), clipGradNorm: $clip, progress: false);
                $options += ['epochs' => 3];
                if (isset($options['onEpoch'])) $options['onEpoch'] = fn () => $options['onEpoch']($model);
                return count($trainer->fit(Runs::table(40), ...$options));
            };
            file_put_contents("damaged{$rank}", 'no checkpoint');
            report(array_map(fn ($options) => caught(fn () => $fit(...$options)), [
                'weights[model][1.weight]' => ['seed' => $rank],
                'train[samples]' => ['data' => $rank],
                'groups[0][lr] is 0.2 on process 1, but 0.1' => ['lr' => 0.1 + $rank / 10],
                'model.0->p' => ['p' => 0.5 + $rank / 10],
                'clipGradNorm' => ['clip' => 1.0 + $rank],
                'batchSize' => ['batchSize' => 8 + $rank],
                'epochs' => ['epochs' => 1 + $rank],
                'shards is 3 on process 1, but 2' => ['shards' => 2 + $rank],
                'onEpoch must make the same changes' => ['onEpoch' => fn ($model) => $model->requiresGrad_($rank === 0)],
                'no more' => ['onEpoch' => fn () => $rank === 1 ? throw new \LogicException('no more') : null],
                'FileException' => ['checkpoint' => "damaged{$rank}"],
                'NonFiniteException: fit: the ' => ['lr' => 3e38],
                '1' => ['onEpoch' => fn () => $rank === 0],
                '3' => [],
            ]));
            PHP);
        foreach ($results as $outcomes) {
            foreach ($outcomes as $expected => $outcome) {
                is_int($expected)
                    ? self::assertSame($expected, $outcome)
                    : self::assertStringContainsString($expected, $outcome);
            }
        }
    }

    public function testAnErrorInOneShardReachesEveryProcess(): void
    {
        [$status, , $results] = $this->launch(3, <<<'PHP'
            [$world, $calls] = [World::join(), new \ArrayObject()];
            $loss = function ($outputs, $labels) use ($world, $calls) {
                if (Engine::isGradEnabled()) $calls[] = 1;
                $fails = $world->rank() === 1 && count($calls) === 14;
                return $fails ? throw new \LogicException('a bad sample') : \Talario\NN\Functional::crossEntropy($outputs, $labels);
            };
            $first = caught(fn () => Runs::mlp(loss: $loss, checkpoint: 'run'));
            report([$first, caught($world->barrier(...)), count(\Talario\Checkpoint::load('run')['position']['history'])]);
            PHP);
        $told = 'Talario\Exception\DeviceException: process 1 of 3 failed: a bad sample';
        self::assertSame(
            [
                [$told,                          $told, 1],
                ['LogicException: a bad sample', $told, 1],
                [$told,                          $told, 1],
            ],
            $results,
        );
        self::assertSame(0, $status);
    }

    public function testAProcessThatEndsDoesNotLeaveTheOthersWaiting(): void
    {
        foreach ([
            'throw new \LogicException("gone wrong")' => 'process 1 of 2 failed: Uncaught LogicException: gone wrong',
            'exit(3)' => 'process 1 of 2 has ended',
        ] as $end => $message) {
            $code = "\$world = World::join(); \$world->rank() === 1 ? {$end} : report(caught(\$world->barrier(...)));";
            [$status, , [$result]] = $this->launch(2, $code);
            self::assertNotSame(0, $status);
            self::assertStringContainsString($message, $result);
        }
    }
}
