<?php

declare(strict_types=1);

namespace Talario\Tests;

use RecursiveDirectoryIterator;
use RecursiveIteratorIterator;
use ReflectionClass;
use Talario\Checkpoint;
use Talario\Laravel\Internal\TensorText;
use Talario\ModelStore;
use Talario\NN\Module;
use Talario\Optim\Adam;
use Talario\Persistable;
use Talario\Tensor;
use Talario\Tests\Saved\Masked;
use Talario\Tests\Saved\Outputs;
use Talario\Tests\Saved\StoreCase;

/**
 * What earlier releases saved must load, and give the same outputs.
 *
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each test loops over its fixtures and the ways of saving.
 */
final class SavedFixtureTest extends StoreCase
{
    private const FIXTURES = __DIR__ . '/fixtures/saved-models';

    public function testSavedLayersGiveTheirRecordedOutputs(): void
    {
        foreach (glob(self::FIXTURES . '/layers-*') as $folder) {
            $expected = json_decode(file_get_contents("{$folder}/expected.json"), true);
            $saved = ModelStore::load($folder);
            foreach ([$saved, ...$this->copies($saved)] as $layers) {
                foreach ($expected as $name => ['inputs' => $inputs, 'outputs' => $outputs]) {
                    self::assertEqualsWithDelta($outputs, Outputs::of($layers[$name], $inputs), 1e-4, $name);
                }
            }
            $linear = ModelStore::fromString(file_get_contents("{$folder}/linear.bin"));
            ['inputs' => $inputs, 'outputs' => $outputs] = $expected['Linear'];
            self::assertEqualsWithDelta($outputs, Outputs::of($linear, $inputs), 1e-4);
        }
    }

    public function testSavedPipelinesGiveTheirRecordedPredictions(): void
    {
        $folders = glob(self::FIXTURES . '/pipeline-*');
        self::assertNotEmpty($folders);
        foreach ($folders as $folder) {
            $expected = json_decode(file_get_contents("{$folder}/expected.json"), true);
            $saved = [ModelStore::load($folder), ModelStore::fromString(file_get_contents("{$folder}/string.bin"))];
            foreach ([...$saved, ...$this->copies($saved[0])] as $pipeline) {
                $features = $pipeline->transform($expected['rows'])->samples()->toArray();
                self::assertEqualsWithDelta($expected['features'], $features, 1e-6, $folder);
                self::assertEqualsWithDelta($expected['predictions'], $pipeline->predict($expected['rows']), 1e-4);
            }
        }
    }

    public function testACustomModuleAndItsCheckpointGiveTheirRecordedOutputs(): void
    {
        $folder = self::FIXTURES . '/module-1';
        $expected = json_decode(file_get_contents("{$folder}/expected.json"), true);
        $x = Tensor::from($expected['input']);
        $saved = ModelStore::load($folder);
        foreach ([$saved, ...$this->copies($saved)] as $module) {
            self::assertEqualsWithDelta($expected['output'], $module($x)->toArray(), 1e-6);
        }

        $optimizer = new Adam(($resumed = new Masked())->parameters());
        Checkpoint::load("{$folder}/checkpoint.safetensors", ['model' => $resumed, 'optimizer' => $optimizer]);
        $resumed($x)->square()->sum()->backward();
        $optimizer->step();
        self::assertEqualsWithDelta($expected['outputAfterAStep'], $resumed($x)->toArray(), 1e-6);
    }

    public function testSerializedTensorsAndTensorColumnsOpen(): void
    {
        $facts = static fn(Tensor $tensor): array => [$tensor->dtype()->value, $tensor->shape(), $tensor->toArray()];
        foreach (json_decode(file_get_contents(self::FIXTURES . '/tensors-1.json'), true) as $stored) {
            $tensor = unserialize(base64_decode($stored['serialized'], true));
            self::assertSame([$stored['tensor'], $stored['requiresGrad']], [$facts($tensor), $tensor->requiresGrad()]);
            self::assertSame($stored['tensor'], $facts(TensorText::decode($stored['column'])));
        }
    }

    public function testEveryLayerAndPersistableClassHasAFixture(): void
    {
        $saved = [];
        foreach (glob(self::FIXTURES . '/*/talario-model.json') as $path) {
            array_push($saved, ...array_column(json_decode(file_get_contents($path), true)['objects'], 'class'));
        }
        // The bridge's classes extend Laravel's.
        require_once __DIR__ . '/Laravel/app/autoload.php';
        $source = self::ROOT . '/php/src';
        $wanted = [];
        foreach (new RecursiveIteratorIterator(new RecursiveDirectoryIterator($source)) as $path => $file) {
            $class = 'Talario' . strtr(substr($path, strlen($source), -4), '/', '\\');
            // The adapters of the SDKs cannot be loaded without them.
            if (preg_match('~/(Symfony|Laravel/Internal/Ai)/~', substr($path, strlen($source))) === 1) {
                continue;
            }
            $isModel = $file->isFile() && (is_a($class, Module::class, true) || is_a($class, Persistable::class, true));
            // An internal module that is not `Persistable` is saved by the class that holds it, if at all.
            $isPart = $isModel && str_contains($class, 'Internal') && !is_a($class, Persistable::class, true);
            // So are a published model's own kinds of layer, which no script can get hold of.
            $isPart = $isPart || str_contains($class, 'Internal\Pretrained') && is_a($class, Module::class, true);
            if (
                $isModel
                && !$isPart
                && !str_contains($class, 'Architectures')
                && !(new ReflectionClass($class))->isAbstract()
            ) {
                $wanted[] = $class;
            }
        }
        self::assertContains('Talario\NN\Linear', $wanted);
        self::assertSame([], array_values(array_diff($wanted, $saved)));
    }
}
