<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Dataset;
use Talario\Engine;
use Talario\NN;
use Talario\Optim\Adam;
use Talario\Tensor;

final class TrainingTest extends TestCase
{
    private static function demoAccuracy(string $model): float
    {
        $options = ["--model={$model}", '--data=' . getenv('TALARIO_TEST_DATA')];
        [$status, $output] = self::php([
            '-d',
            'memory_limit=128M',
            self::ROOT . '/examples/fashion-mnist.php',
            ...$options,
        ]);
        self::assertSame([0, 1], [$status, preg_match('/test accuracy ([\d.]+)\nWeights/', $output, $last)], $output);
        return (float) $last[1];
    }

    public function testTheMlpLearnsFashionMnist(): void
    {
        self::assertGreaterThanOrEqual(0.865, self::demoAccuracy('mlp'));
    }

    public function testTheCnnLearnsFashionMnist(): void
    {
        self::assertGreaterThanOrEqual(0.88, self::demoAccuracy('cnn'));
    }

    public function testVulkanTrainsToTheWeightsOfTheCpu(): void
    {
        $train = static function (string $device): array {
            Engine::setDefaultDevice($device);
            Engine::manualSeed(3);
            $model = new NN\Sequential(
                new NN\Conv2d(1, 4, 3),
                new NN\ReLU(),
                new NN\MaxPool2d(2),
                new NN\Flatten(),
                new NN\Linear(36, 3),
            );
            $optimizer = new Adam($model->parameters());
            foreach (Dataset::fromTensors(Tensor::randn([50, 1, 8, 8]), Tensor::randint(3, [50]))->batches(
                16,
                shuffle: true,
            ) as [$x, $y]) {
                $optimizer->zeroGrad();
                NN\Functional::crossEntropy($model($x), $y)->backward();
                $optimizer->step();
            }
            return array_map(static fn($parameter) => $parameter->toArray(), $model->parameters());
        };
        $vulkan = self::vulkan();
        self::assertEqualsWithDelta($train('cpu'), $train($vulkan['id']), $vulkan['exact'] ? 0.0 : 1e-4);
    }

    public function testAMillionStepsLeaveMemoryFlat(): void
    {
        $code =
            'require "'
            . self::ROOT
            . '/benches/workloads.php"; $step = Talario\Benches\workload("tabular");
            $sample = function (int $steps) use ($step): array {
                for ($i = 0; $i < $steps; $i++) { $step(); }
                $stats = Engine::stats();
                return [peakKilobytes(), memory_get_usage(), $stats["allocations"], $stats["tapeBytes"], $stats["compiledPlans"]];
            };
            foreach ([1000, 1000, 1_000_000] as $steps) { echo json_encode($sample($steps)), " "; }';
        [$status, $output] = self::script($code, [], ['TALARIO_EAGER' => '0']);
        self::assertSame(0, $status, $output);
        // The first sample is taken before PHP has allocated what it needs to print.
        [, $before, $after] = array_map(json_decode(...), explode(' ', $output));
        self::assertSame(array_slice($before, 1), array_slice($after, 1));
        // In KiB: a leak of one byte in each step would show.
        self::assertLessThan($before[0] + 512, $after[0]);
    }

    public function testTheReadmesExampleLearns(): void
    {
        preg_match('/```php\n(.*?)```/s', file_get_contents(self::ROOT . '/README.md'), $example);
        self::assertSame([0, "[0,1,1,0]\n"], self::php(['-r', 'require ini_get("auto_prepend_file");' . $example[1]]));
    }
}
