<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\DType;
use Talario\Engine;
use Talario\ModelStore;
use Talario\NN;
use Talario\NN\Linear;
use Talario\NN\Sequential;
use Talario\Tensor;
use Talario\Tests\Saved\Bag;
use Talario\Tests\Saved\Net;
use Talario\Tests\Saved\StoreCase;

/** @mago-expect lint:kan-defect Each test loops over the ways of saving. */
final class ModelStoreTest extends StoreCase
{
    public function testACustomModuleGivesTheSameOutputsInANewProcess(): void
    {
        $net = (new Net(4))->eval();
        NN\Init::ones_($net->input->bias);
        $expected = json_encode($net(Tensor::ones([1, 2])));
        foreach ($this->copies($net) as $copy) {
            self::assertSame($expected, json_encode($copy(Tensor::ones([1, 2]))));
        }
        file_put_contents("{$this->dir}/packed", ModelStore::toString($net));
        $code = 'require getenv("NET"); $dir = getenv("DIR"); $x = Tensor::ones([1, 2]);
            echo json_encode(Talario\ModelStore::load($dir)($x));
            echo json_encode(Talario\ModelStore::fromString(file_get_contents("$dir/packed"))($x));';
        $environment = ['NET' => __DIR__ . '/Saved/Net.php', 'DIR' => $this->dir, 'TALARIO_DEVICE' => 'cpu'];
        self::assertSame([0, $expected . $expected], self::script($code, [], $environment));
    }

    public function testValuesComeBackExactly(): void
    {
        $floats = [0.1, -0.0, 1.0, INF, -INF, NAN, PHP_FLOAT_MAX, 5e-324, M_PI];
        $values = [
            'floats' => [
                $floats,
                array_slice($floats, 0, 4),
                array_slice($floats, 4),
                array_combine(range(9, 1), $floats),
            ],
            'labels' => [1, '1', 1.0, true, null, '', '007', PHP_INT_MIN, PHP_INT_MAX],
            'bytes' => ["\xff\0", ["caf\xe9" => 1, 7 => 2], ["\0a" => "é\r\n\u{2028}"], ["\xc3" => 1, "\xa9" => 2]],
            'keys' => [
                [1 => 'b', 0 => 'a'],
                [-5 => [], '05' => [[]], '' => 0],
                ['tensor' => 'x'],
                ['map' => ['float' => 1]],
            ],
            'vocabulary' => array_flip(array_map(
                static fn(int $n): string => base_convert("{$n}", 10, 36),
                range(1, 50_000),
            )),
            'dtype' => DType::BFloat16,
            'nested' => new Bag([new Bag(1.5)]),
        ];
        $this->iniSet('serialize_precision', '5');
        $copies = $this->copies(new Bag($values));
        ini_restore('serialize_precision');
        foreach ($copies as $copy) {
            self::assertSame(serialize($values), serialize($copy->content));
        }
    }

    public function testTensorsKeepTheirTypesAndSharedObjectsStayShared(): void
    {
        $tensors = array_map(Tensor::from([[0, 1], [2, 0]])->t()->to(...), DType::cases());
        array_push($tensors, Tensor::zeros([0, 3]), Tensor::from(2.5));
        $layer = new Linear(2, 2);
        $describe = static fn(Tensor $tensor): array => [$tensor->dtype(), $tensor->shape(), $tensor->toBytes()];
        foreach ($this->copies(new Bag(["\xff" => $tensors, $layer->weight, $layer, new Bag($layer)])) as $copy) {
            self::assertSame(array_map($describe, $tensors), array_map($describe, $copy->content["\xff"]));
            self::assertSame($copy->content[0], $copy->content[1]->weight);
            self::assertSame($copy->content[1], $copy->content[2]->content);
        }
    }

    public function testTiesModesFreezingAndDtypesAreKept(): void
    {
        [$embedding, $head, $net] = [new NN\Embedding(5, 3), new Linear(3, 5), (new Net(2))->to(DType::Float16)];
        $head->weight = $embedding->weight;
        $head->bias->requiresGrad_(false);
        $net->heads['a'][1] = $net->heads['a'][0];
        $net->body[1]->eval();
        $model = new Sequential($embedding, $head, $head, (new NN\BatchNorm1d(2))->eval()->to(DType::BFloat16), $net);
        $describe = static fn(NN\Module $module): array => [
            array_map(static fn(NN\Module $part): bool => $part->training(), $module->namedModules()),
            array_map(static fn(Tensor $tensor): bool => $tensor->requiresGrad(), $module->namedParameters()),
            array_map(static fn(Tensor $tensor): array => [$tensor->dtype(), $tensor->toBytes()], $module->stateDict()),
        ];
        foreach ($this->copies($model) as $copy) {
            self::assertSame($describe($model), $describe($copy));
            self::assertSame($copy[0]->weight, $copy[1]->weight);
        }
    }

    public function testChangesAfterConstructionAreKept(): void
    {
        $layer = new NN\TransformerEncoderLayer(4, 2, 3);
        $layer->norm1 = new NN\RMSNorm(4);
        $layer->dropout2->p = 0.4;
        $model = (new Sequential(new NN\ReLU(), first: new NN\Tanh()))->append($layer)['1:'];
        foreach ($this->copies($model) as $copy) {
            self::assertSame((string) $model, (string) $copy);
            self::assertSame(array_keys($model->stateDict()), array_keys($copy->stateDict()));
        }
    }

    public function testALoadedModelTrainsWithoutChangingItsFiles(): void
    {
        foreach ($this->copies(new Net(2)) as $copy) {
            $copy(Tensor::ones([8, 2]))->sum()->backward();
            self::assertNotContains(null, array_map(static fn(Tensor $tensor) => $tensor->grad(), $copy->parameters()));
            NN\Init::zeros_($copy->input->weight);
        }
        self::assertTrue(
            ModelStore::load($this->dir)
                ->input
                ->weight
                ->ne(0)
                ->all()
                ->item(),
        );
    }

    public function testSavingAndLoadingDrawNoRandomNumbers(): void
    {
        $model = new Sequential(new Net(2), new NN\Transformer(4, 2, 1, 1, 4));
        $before = Engine::getRngState()->toBytes();
        $this->copies($model);
        self::assertSame($before, Engine::getRngState()->toBytes());
        $fresh = new Linear(2, 2);
        self::assertTrue($fresh->weight->ne(0)->all()->item());
    }

    public function testAModelLoadsOnTheDefaultDevice(): void
    {
        $device = self::vulkan()['id'];
        $net = (new Net(2))->eval()->to($device);
        $x = Tensor::ones([1, 2], device: $device);
        ModelStore::save($net, $this->dir);
        self::assertSame('cpu', ModelStore::load($this->dir)->gain->device());
        Engine::setDefaultDevice($device);
        foreach ($this->copies($net) as $copy) {
            self::assertTrue($copy($x)->allclose($net($x)));
        }
    }
}
