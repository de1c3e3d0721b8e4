<?php

declare(strict_types=1);

namespace Talario\Tests\Distributed;

final class SameBitsTest extends DistributedCase
{
    private const RUNS = [...Runs::ALL, 'mlp/1', 'mlp/2', 'mlp/11', 'mlp/100'];

    private static ?array $alone = null;

    public static function processes(): array
    {
        return [[1], [2], [3], [4]];
    }

    /** @dataProvider processes */
    public function testEveryProcessEndsAsOneWithoutALauncherDoes(int $processes): void
    {
        self::$alone ??= Runs::of(...self::RUNS);
        $code = 'report(Runs::of(...' . var_export(self::RUNS, true) . '));';
        self::assertSame(array_fill(0, $processes, self::$alone), $this->results($processes, $code));
        self::assertNotSame(self::$alone['mlp/2'][0], self::$alone['mlp/11'][0]);
    }

    public function testACpuAndAVulkanProcessAgree(): void
    {
        $vulkan = self::vulkan();
        if (!$vulkan['exact']) {
            self::markTestSkipped('the Vulkan device is not exact');
        }
        $names = getenv('TALARIO_TEST_ALL_MODELS') ? Runs::ALL : ['mlp'];
        $code =
            "Engine::setDefaultDevice(['cpu', '{$vulkan['id']}'][World::join()->rank()]);"
            . 'report([Runs::of(...'
            . var_export($names, true)
            . '), Engine::stats()["kernels"] > 0]);';
        self::assertSame(array_fill(0, 2, [Runs::of(...$names), true]), $this->results(2, $code));
    }

    public function testARunThatIsKilledOnFourProcessesResumesOnThree(): void
    {
        // Each process has two shards of a full batch. Only the first one's path exists.
        $run = static fn(string $when) => <<<PHP
            [\$rank, \$calls] = [World::join()->rank(), new \ArrayObject()];
            \$loss = function (\$outputs, \$labels) use (\$rank, \$calls) {
                if (Engine::isGradEnabled()) \$calls[] = 1;
                if (\$rank === 2 && {$when}) posix_kill(getmypid(), 9);
                return \Talario\NN\Functional::crossEntropy(\$outputs, \$labels);
            };
            Engine::manualSeed(7);
            report([Runs::mlp(loss: \$loss, checkpoint: \$rank === 0 ? 'run' : 'absent/run', checkpointEvery: 3), count(\$calls)]);
            PHP;
        [[$whole, $calls]] = $this->results(0, $run('false'));
        unlink("{$this->dir}/run");

        [$status, , $results] = $this->launch(4, $run('count($calls) === 12'));
        self::assertNotSame(0, $status);
        self::assertSame([], $results);
        $resumed = $this->results(3, $run('false'));
        self::assertSame(array_fill(0, 3, $whole), array_column($resumed, 0));
        // Six steps were saved: five of eight shards, and one of two.
        self::assertSame($calls - 42, array_sum(array_column($resumed, 1)));
    }

    public function testAScriptWithoutAWorldOrShardsIsSharedOutAndResumesAlone(): void
    {
        $run = static fn(int $epochs, string $more = '') => <<<PHP
            Engine::manualSeed(1);
            \$model = new \Talario\NN\Linear(6, 3);
            \$trainer = new Trainer(\$model, new \Talario\Optim\Adam(\$model->parameters()), new \Talario\NN\CrossEntropyLoss());
            \$trainer->fit(Runs::table(64), {$epochs}, {$more});
            report(\$model->weight->toBytes());
            PHP;
        [$status, $printed] = $this->launch(3, $run(1, 'checkpoint: "run"'));
        self::assertSame(0, $status);
        self::assertMatchesRegularExpression(
            '~^Training on 3 processes, with shards: 8\nEpoch 1/1: [^\n]+\n$~D',
            $printed,
        );
        self::assertSame($this->results(0, $run(2, 'shards: 8')), $this->results(0, $run(2, 'checkpoint: "run"')));
    }

    public function testACheckpointOfAnEarlierReleaseResumesUnderALauncher(): void
    {
        $fixture = __DIR__ . '/../fixtures/checkpoint-1';
        copy("{$fixture}.safetensors", "{$this->dir}/run");
        $code = 'require ' . var_export(__DIR__ . '/../ResumableRun.php', true) . ';';
        $results = $this->results(2, $code . 'report((new \Talario\Tests\ResumableRun(8))->fit(checkpoint: "run"));');
        $expected = json_decode(file_get_contents("{$fixture}.json"), associative: true);
        self::assertEqualsWithDelta([$expected, $expected], $results, 1e-4);
    }

    public function testEachProcessFetchesOnlyItsOwnSamples(): void
    {
        $fetched = $this->results(3, <<<'PHP'
            World::join();
            $samples = new class(array_fill(0, 60, [Tensor::ones([6]), 1])) extends \ArrayObject {
                public array $fetched = [];
                public function offsetGet(mixed $at): mixed { return parent::offsetGet($this->fetched[] = $at); }
            };
            $model = new \Talario\NN\Linear(6, 3);
            $trainer = new Trainer($model, new \Talario\Optim\Adam($model->parameters()), new \Talario\NN\CrossEntropyLoss());
            // Before the first epoch, the processes look at some samples to compare their data.
            $forget = fn ($history) => count($history) === 1 ? $samples->fetched = [] : null;
            $trainer->fit($samples, 2, 12, shuffle: false, onEpoch: $forget, shards: 3);
            report($samples->fetched);
            PHP);
        $own = static fn($rank) => array_values(array_filter(
            range(0, 59),
            static fn($at) => intdiv($at % 12, 4) === $rank,
        ));
        self::assertSame(array_map($own, [0, 1, 2]), $fetched);
    }

    public function testTheTrainCommandPrintsAndSavesOnce(): void
    {
        $train = [self::PROGRAM, 'train', self::PENGUINS, '--label=species', '--estimator=linear', '-o', 'model'];
        $alone = $this->outcome(self::phpCommand(...$train));
        self::assertStringContainsString('saved in', $alone[1]);
        self::assertSame($alone, $this->outcome([...self::MPIRUN, '-n', '2', ...self::phpCommand(...$train)]));
    }

    /** Each namespace is a host with its own name and network, and `mpirun` reaches the second as it would by ssh. */
    public function testTwoHostsTalkOverTcp(): void
    {
        $hosts = ['talario-a' . getmypid(), 'talario-b' . getmypid()];
        [$first, $second] = $hosts;
        if ($this->execute(['sh', '-c', "ip netns add {$first}"])[0] !== 0) {
            self::markTestSkipped('it needs iproute2, and the right to make a network namespace');
        }
        try {
            $steps = ["netns add {$second}", "-n {$first} link add wire type veth peer name wire netns {$second}"];
            foreach ($hosts as $at => $host) {
                $steps[] = "-n {$host} addr add 10.0.0." . ($at + 1) . '/24 dev wire';
                array_push($steps, "-n {$host} link set wire up", "-n {$host} link set lo up");
            }
            self::assertSame([0, '', ''], $this->execute(['sh', '-c', 'ip ' . implode(' && ip ', $steps)]));
            $shell = "#!/bin/sh\nshift\nexec ip netns exec {$second} unshare --uts sh -c \"hostname {$second}; \$*\"\n";
            file_put_contents("{$this->dir}/remote", $shell);
            chmod("{$this->dir}/remote", 0o755);
            file_put_contents("{$this->dir}/hosts", "10.0.0.1 slots=2\n10.0.0.2 slots=1\n");

            $sent = '(int) file_get_contents("/sys/class/net/wire/statistics/tx_bytes")';
            $program = $this->program("report([Runs::of('mlp', 'cnn', 'gpt', 'wide'), gethostname(), {$sent}]);");
            $options = [
                '--mca',
                'plm_rsh_agent',
                "{$this->dir}/remote",
                '--hostfile',
                'hosts',
                '--map-by',
                'slot',
                '-n',
                '3',
            ];
            [$status, $printed, $results] = $this->outcome([
                'ip',
                'netns',
                'exec',
                $first,
                ...self::MPIRUN,
                ...$options,
                ...$program,
            ], [
                'OMPI_MCA_btl' => 'self,tcp',
                'OMPI_MCA_oob_tcp_if_include' => 'wire',
            ]);
        } finally {
            array_map(fn($host) => $this->execute(['ip', 'netns', 'delete', $host]), $hosts);
        }
        self::assertSame([0, ''], [$status, $printed]);
        self::assertSame(array_fill(0, 3, Runs::of('mlp', 'cnn', 'gpt', 'wide')), array_column($results, 0));
        self::assertSame([gethostname(), gethostname(), $second], array_column($results, 1));
        // The wide model has 2.2 MB of gradients, and takes six steps.
        self::assertGreaterThan(6 * 2.2e6, $results[2][2]);
    }
}
