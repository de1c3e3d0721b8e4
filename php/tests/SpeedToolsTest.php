<?php

declare(strict_types=1);

namespace Talario\Tests;

use RuntimeException;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\NN\Linear;
use Talario\Precision;
use Talario\Profile;
use Talario\Tensor;

/** The profiler, the precision, the peak of memory and the pipelines on disk. */
final class SpeedToolsTest extends TestCase
{
    public function testAProfileHasEachKernelAsATableAndAsATrace(): void
    {
        foreach (['cpu', self::vulkan()['id']] as $device) {
            Engine::setDefaultDevice($device);
            [$layer, $x] = [new Linear(5, 3), Tensor::randn([4, 5])];
            $profile = Profile::of(static fn() => [$layer($x)->tanh(), $layer($x)->tanh(), $x->cumsum(0)]);

            $calls = array_column($profile->kernels, 'calls', 'kernel');
            self::assertSame(2, $calls['matmul 4x3x5 + pointwise']);
            self::assertSame([$device], array_unique(array_column($profile->kernels, 'device')));
            self::assertMatchesRegularExpression('/matmul 4x3x5 \+ pointwise +linear tanh\n/', (string) $profile);
            $events = json_decode($profile->chromeTrace(), true, flags: JSON_THROW_ON_ERROR)['traceEvents'];
            $durations = array_column($events, 'dur');
            self::assertCount(array_sum($calls), $durations);
            self::assertGreaterThan(0, array_sum($durations));
            $seconds = array_sum(array_column($profile->kernels, 'seconds'));
            self::assertEqualsWithDelta(1e6 * $seconds, array_sum($durations), 0.01);
        }
    }

    public function testAProfileEndsWithItsFunctionAndDoesNotNest(): void
    {
        $fail = static fn() => throw new RuntimeException('halfway');
        self::assertThrows(RuntimeException::class, 'halfway', static fn() => Profile::of($fail));
        $nested = static fn() => Profile::of(static fn() => Profile::of(static fn() => null));
        self::assertThrows(ArgumentException::class, 'being taken already', $nested);
        self::assertSame([], Profile::of(static fn() => null)->kernels);
    }

    public function testFastPrecisionRoundsFactorsOnlyWhereADeviceSaysSo(): void
    {
        self::assertSame(Precision::Exact, Engine::precision());
        foreach ([Engine::devices()[0], self::vulkan()] as $device) {
            $third = Tensor::full([1, 1], 1 / 3, device: $device['id']);
            $rounded = $device['fast'] === null ? $third : $third->to($device['fast'])->float();
            try {
                Engine::setPrecision(Precision::Fast);
                [$precision, $product] = [Engine::precision(), $third->matmul($third)];
            } finally {
                Engine::setPrecision(Precision::Exact);
            }
            self::assertSame([Precision::Fast, ($rounded * $rounded)->item()], [$precision, $product->item()]);
        }
    }

    public function testThePeakOfMemoryStartsAfresh(): void
    {
        Tensor::ones([1 << 20])->cumsum(0)->toBytes();
        self::assertGreaterThanOrEqual(4 << 20, Engine::stats()['peakBytes'] - Engine::stats()['usedBytes']);
        Engine::resetPeakMemoryStats();
        self::assertSame(Engine::stats()['usedBytes'], Engine::stats()['peakBytes']);
    }

    public function testPipelinesAreKeptOnDiskAndDamagedOnesAreMadeAgain(): void
    {
        $folder = sys_get_temp_dir() . '/talario-cache-' . bin2hex(random_bytes(4));
        $code = 'echo Tensor::ones([3], device: "' . self::vulkan()['id'] . '")->sum()->item();';
        $files = static fn() => glob("{$folder}/pipelines/*");
        try {
            self::assertSame([0, '3'], self::script($code, [], ['TALARIO_CACHE_DIR' => $folder]));
            $sizes = array_map(filesize(...), $files());
            self::assertNotSame([], $sizes);
            array_map(static fn(string $file) => file_put_contents($file, 'damaged'), $files());
            self::assertSame([0, '3'], self::script($code, [], ['TALARIO_CACHE_DIR' => $folder]));
            clearstatcache();
            self::assertSame($sizes, array_map(filesize(...), $files()));
            self::assertSame([0, '3'], self::script($code, [], ['TALARIO_CACHE_DIR' => '/dev/null/unwritable']));
        } finally {
            array_map(unlink(...), $files());
            array_map(rmdir(...), array_filter(["{$folder}/pipelines", $folder], is_dir(...)));
        }
    }
}
