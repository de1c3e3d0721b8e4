<?php

declare(strict_types=1);

namespace Talario\Tests\Serving;

use Talario\Benches\Serving\Models;
use Talario\Dataset;
use Talario\Engine;
use Talario\Estimators\RandomForestRegressor;
use Talario\Estimators\TreeEnsemble;
use Talario\ModelStore;
use Talario\Optim\SGD;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\Tokenizer;
use Talario\Tensor;
use Talario\Tests\Pretrained\PublishedCase;
use Talario\Tests\Saved\Net;

/** On the command line, a file is kept from its second load. */
final class WarmTest extends PublishedCase
{
    private static function warm(callable $load): void
    {
        // A file that has only just changed is not kept.
        usleep(30_000);
        $load();
        $load();
    }

    private static function bytesRead(callable $work): int
    {
        $count = static fn() => (int) substr(file_get_contents('/proc/self/io'), strlen('rchar: '));
        $before = $count();
        $work();
        return $count() - $before;
    }

    public function testAWarmModelIsNeitherReadNorPackedAgain(): void
    {
        ModelStore::save(Models::network(0), $this->dir);
        $run = fn() => Models::run(ModelStore::load($this->dir), 1);
        self::assertGreaterThan(1_000_000, self::bytesRead($run));
        self::warm($run);
        $run();
        $before = Engine::stats();
        self::assertLessThan(10_000, self::bytesRead($run));
        self::assertSame($before['compiledPlans'], Engine::stats()['compiledPlans']);
        self::assertSame(Models::run(Models::network(0), 1), $run());
    }

    public function testTreesAreNotReadAgainUntilTheirFileChanges(): void
    {
        $cases = json_decode(gzdecode(file_get_contents(__DIR__ . '/../fixtures/trees.json.gz')), true)['imports'];
        is_dir($this->dir) || mkdir($this->dir);
        foreach ([$cases['xgboost regression'], $cases['xgboost dart']] as $case) {
            file_put_contents("{$this->dir}/trees.json", $case['file']);
            $run = fn() => TreeEnsemble::load("{$this->dir}/trees.json")->predict($case['rows']);
            self::assertEqualsWithDelta($case['predictions'], $run(), 1e-5);
            self::warm($run);
            self::assertLessThan(1000, self::bytesRead($run));
        }

        $data = Dataset::fromTensors(Tensor::randn([2000, 1]), Tensor::randn([2000]));
        ModelStore::save($forest = (new RandomForestRegressor(30))->fit($data), "{$this->dir}/forest");
        $first = ModelStore::load("{$this->dir}/forest");
        self::warm(fn() => ModelStore::load("{$this->dir}/forest"));
        self::assertLessThan(10_000, self::bytesRead(fn() => ModelStore::load("{$this->dir}/forest")));
        self::assertSame($forest->predict($data), $first->predict($data));
    }

    public static function changes(): array
    {
        $weight = static fn($model) => $model->parameters()[0]->detach();
        return [
            'in place' => [static fn($model) => $weight($model)->mul_(2)],
            'through a view' => [static fn($model) => $weight($model)->t()[3]->fill_(1)],
            'by index' => [static fn($model) => $weight($model)->offsetSet(Tensor::from([1, 5]), 9.0)],
            'a state dict' => [static fn($model) => $model->loadStateDict(Models::network(5)->stateDict())],
            'training' => [static function ($model) {
                $model(Tensor::ones([2, 512]))->sum()->backward();
                (new SGD($model->parameters(), lr: 0.1))->step();
            }],
        ];
    }

    /** @dataProvider changes */
    public function testAChangeReachesNoOtherCopy(callable $change): void
    {
        [$plain, $changed] = [Models::network(0), Models::network(0)];
        ModelStore::save($plain, $this->dir);
        $change($changed);
        foreach ([false, true] as $mmap) {
            $load = fn() => ModelStore::load($this->dir, $mmap);
            self::warm(static fn() => Models::run($load(), 1) . Models::run($load(), 1));
            [$first, $second] = [$load(), $load()];
            $recorded = $first(Tensor::ones([1, 512]));
            $change($first);

            self::assertTrue($recorded->equal($plain(Tensor::ones([1, 512]))));
            self::assertNotSame(Models::run($plain, 1), Models::run($changed, 1));
            self::assertSame(Models::run($changed, 1), Models::run($first, 1));
            self::assertSame(Models::run($plain, 1), Models::run($second, 1));
            self::assertSame(Models::run($plain, 1), Models::run($load(), 1));
        }
    }

    public function testTheSameOnAGpuAndForACustomModule(): void
    {
        foreach (['cpu', self::vulkan()['id']] as $device) {
            Engine::setDefaultDevice($device);
            ModelStore::save($model = (new Net(4))->eval(), $this->dir);
            $run = static fn($model) => $model(Tensor::ones([1, 2]))->toArray();
            self::warm(fn() => ModelStore::load($this->dir));
            $loaded = ModelStore::load($this->dir);
            $loaded->gain->detach()[1] *= 3;
            self::assertSame($run($model), $run(ModelStore::load($this->dir)));
            $model->gain->detach()[1] *= 3;
            self::assertSame($run($model), $run($loaded));
        }
    }

    public function testWeightsMayBeOverwrittenWhileTheyAreInUse(): void
    {
        ModelStore::save(Models::network(0), $this->dir);
        self::warm(fn() => ModelStore::load($this->dir));
        [$held, $bytes] = [ModelStore::load($this->dir), file_get_contents($this->weights())];

        file_put_contents($this->weights(), '');
        self::assertSame(Models::run(Models::network(0), 1), Models::run($held, 1));
        $time = filemtime($this->weights());
        file_put_contents($this->weights(), substr($bytes, 0, -4) . 'oops');
        touch($this->weights(), $time);
        self::warm(fn() => $this->assertRefused('their checksum differs'));
    }

    public function testAFolderOfAPublishedModelIsFollowed(): void
    {
        $embed = fn() => Embedder::load($this->dir)->embed('the cat')->toArray();
        $this->copy('embedder');
        self::warm($embed);
        [$before, $path] = [$embed(), "{$this->dir}/model.safetensors"];
        $bytes = file_get_contents($path);
        $start = 8 + unpack('P', $bytes)[1];
        file_put_contents($path, substr($bytes, 0, $start) . substr($bytes, $start + 4) . "\0\0\0\0");
        self::assertNotEquals($before, $embed());
        file_put_contents($path, $bytes);
        self::assertSame($before, $embed());
    }

    public function testATokenizerIsKnownByAllThatItIsMadeFrom(): void
    {
        $ids = fn(bool $lower) => Tokenizer::load($this->copy(
            'distilbert',
            ['do_lower_case' => $lower],
            'tokenizer_config.json',
        ))->encode('The');
        self::assertNotSame($ids(true), $ids(false));
    }

    public function testTheBudgetDecidesWhatIsKept(): void
    {
        array_map(fn($version) => ModelStore::save(Models::network($version), "{$this->dir}/{$version}"), [0, 1, 2]);
        $code = 'usleep(30000); foreach ([0, 0, 1, 1, 2, 2] as $name) { Talario\ModelStore::load(getenv("TMPDIR") . "/$name"); }
            echo count(glob(getenv("TMPDIR") . "/talario-*/*"));';
        foreach (['0' => '0', '2M' => '0', '5M' => '2', '1G' => '3'] as $budget => $kept) {
            self::assertSame(
                [0, $kept],
                self::script($code, ['-d', "talario.model_cache={$budget}"], ['TMPDIR' => $this->dir]),
            );
            self::assertSame([], glob("{$this->dir}/talario-*/*"));
        }
    }
}
