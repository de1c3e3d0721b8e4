<?php

declare(strict_types=1);

namespace Talario\Tests;

use stdClass;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\ModelStore;
use Talario\NN;
use Talario\NN\Linear;
use Talario\NN\Sequential;
use Talario\SafeTensorsIO;
use Talario\Tensor;
use Talario\Tests\Saved\Bag;
use Talario\Tests\Saved\Forgetful;
use Talario\Tests\Saved\Net;
use Talario\Tests\Saved\Plain;
use Talario\Tests\Saved\Scaled;
use Talario\Tests\Saved\StoreCase;

/** What a save puts in a folder, and what it leaves alone. */
final class ModelFolderTest extends StoreCase
{
    public function testTheWeightsAreAStateDict(): void
    {
        $model = new Sequential(new Linear(2, 3), new NN\BatchNorm1d(3));
        ModelStore::save($model, "{$this->dir}/a/../");
        self::assertSame(json_encode($model->stateDict()), json_encode(SafeTensorsIO::load($this->weights())));
    }

    public function testWhatWouldNotLoadIsRefusedAndLeavesTheOldModel(): void
    {
        ModelStore::save(new Bag('old'), $this->dir);
        [$loop, $grown, $resized] = [new Bag(null), new Net(2), new Linear(2, 2)];
        $loop->content = $loop;
        $grown->heads['b'] = new Linear(1, 1);
        $resized->weight = Tensor::zeros([3, 2]);
        $endless = [];
        $endless[0] = &$endless;
        $refusals = [
            "Plain at '0': add `implements Talario\Persistable`" => new Sequential(new Plain()),
            'cannot save stdClass: only plain values' => new stdClass(),
            'give the class a name' => new class extends NN\ReLU {},
            "Closure at 'activation': use a module" => new NN\TransformerEncoderLayer(2, 1, 2, activation: tanh(...)),
            'keeps its argument $width in no property' => new Forgetful(2),
            'Scaled comes back with other arguments' => new Scaled(1.0),
            'needs itself' => $loop,
            'unexpected keys [heads.b]' => $grown,
            'must have shape [2, 2], not [3, 2]' => $resized,
            'nested more than 64 deep' => new Bag($endless),
        ];
        foreach ($refusals as $message => $model) {
            self::assertThrows(ArgumentException::class, $message, fn() => ModelStore::save($model, $this->dir));
        }
        self::assertSame('old', ModelStore::load($this->dir)->content);
    }

    public function testASaveRemovesOnlyItsOwnFilesAndKeepsTheMode(): void
    {
        ModelStore::save(new Linear(1, 1), $this->dir);
        $others = ['.talario-abcdef.tmp', 'model.json', 'model.safetensors', 'talario-notes.safetensors'];
        array_map(fn(string $name): bool => touch("{$this->dir}/{$name}"), $others);
        chmod("{$this->dir}/talario-model.json", 0o600);
        ModelStore::save(new Linear(2, 2), $this->dir);
        $weights = "talario-{$this->metadata()['weights']['hash']}.safetensors";
        self::assertEqualsCanonicalizing([...$others, '.talario-lock', 'talario-model.json', $weights], $this->names());
        self::assertSame(0o600, fileperms("{$this->dir}/{$weights}") & 0o777);
    }

    public function testASavePastTheMemoryLimitIsRefused(): void
    {
        $code = 'require getenv("BAG"); $bag = new Talario\Tests\Saved\Bag(array_chunk(range(0.5, 60000), 2));
            try { Talario\ModelStore::save($bag, getenv("DIR")); }
            catch (Talario\Exception\MemoryException $error) { echo $error->getMessage(); }';
        $environment = ['BAG' => __DIR__ . '/Saved/Bag.php', 'DIR' => $this->dir];
        [, $output] = self::script($code, ['-d', 'memory_limit=24M'], $environment);
        self::assertStringStartsWith("saving 'content.", $output);
    }

    public function testBadPathsAreNamed(): void
    {
        $model = new NN\ReLU();
        self::assertThrows(
            FileException::class,
            "{$this->dir}: there is no file",
            fn() => ModelStore::load($this->dir),
        );
        self::assertThrows(FileException::class, 'local path', static fn() => ModelStore::load('php://memory'));
        self::assertThrows(FileException::class, 'local path', static fn() => ModelStore::save($model, ''));
        touch($this->dir);
        self::assertThrows(
            FileException::class,
            "in {$this->dir}/a:",
            fn() => ModelStore::save($model, "{$this->dir}/a"),
        );
    }
}
