<?php

declare(strict_types=1);

namespace Talario\Tests\Serving;

use Talario\Tests\Saved\StoreCase;

final class LimitsTest extends StoreCase
{
    public static function hoards(): array
    {
        return [
            'one tensor' => ['Tensor::zeros([100_000_000])'],
            'many tensors' => ['for ($all = [];; Engine::synchronize()) { $all[] = Tensor::zeros([10_000]); }'],
            'a workspace' => ['Tensor::ones([4000, 2])->matmul(Tensor::ones([2, 4000]))->sort()[0]->sum()->item()'],
            'a tape of views' => ['for ($x = Tensor::ones([2, 2], requiresGrad: true);;) { $x = $x->t(); }'],
            'pieces' => ['Tensor::zeros([1_000_000])->unbind()'],
            'a header of metadata' => [self::header('"{\\"__metadata__\\":{"', '\'""\'', '"}}"') . 'metadata($path)'],
            'a header of tensors' => [
                self::header('"{"', '\'{"dtype":"U8","shape":[0],"data_offsets":[0,0]}\'', '"}"') . 'load($path)',
            ],
            'a file' => [
                '$file = gzopen($path = getenv("FILE"), "w1"); $rows = str_repeat("1,2,3,4\n", 100_000);
                for ($i = 0; $i < 60; $i++) { gzwrite($file, $rows); } gzclose($file); Talario\Dataset::load($path)',
            ],
            'tables' => [
                '$data = Talario\Dataset::fromRows(array_fill(0, 20_000, [1.5, 2.5]));
                for ($all = [];;) { $all[] = (new Talario\Transformers\MinMaxScaler())->fit($data)->transform($data); }',
            ],
            'a forest' => [
                '(new Talario\Estimators\RandomForestRegressor(1_000_000))
                    ->fit(Talario\Dataset::fromTensors(Tensor::randn([2000, 1]), Tensor::randn([2000])))',
            ],
            'boosting' => [
                '(new Talario\Estimators\HistGradientBoostingClassifier())
                    ->fit(Talario\Dataset::fromTensors(Tensor::randn([50_000, 1]), Tensor::randint(1000, [50_000])))',
            ],
            'a text' => ['Talario\Pretrained\Tokenizer::load(getenv("MODEL"))->encode(str_repeat("a", 1_000_000))'],
        ];
    }

    /** Code that writes a safetensors header of 16 MB with many keys, and goes on with a call of the reader. */
    private static function header(string $start, string $value, string $end): string
    {
        return "\$file = fopen(\$path = getenv('FILE'), 'w'); fwrite(\$file, pack('P', 16 << 20) . {$start} . '\"\":' . {$value});
            for (\$i = 0; ftell(\$file) < 15 << 20; \$i += 1000) {
                fwrite(\$file, implode(array_map(fn (\$key) => ',\"' . \$key . '\":' . {$value}, range(\$i, \$i + 999))));
            }
            fwrite(\$file, str_pad({$end}, 8 + (16 << 20) - ftell(\$file))); Talario\\SafeTensorsIO::";
    }

    /** @dataProvider hoards */
    public function testTheMemoryLimitThrowsAndTheScriptGoesOn(string $hoard): void
    {
        $code =
            'ini_set("talario.memory_limit", "48M"); $start = peakKilobytes();
            try { (function () { '
            . $hoard
            . '; })(); } catch (Talario\Exception\MemoryException $error) { echo $error->getMessage(); }
            echo "\n", (peakKilobytes() - $start) >> 10, "\n", Tensor::ones([200_000])->sort()[0]->sum()->item();';
        $files = ['FILE' => $this->dir, 'MODEL' => __DIR__ . '/../fixtures/published/embedder'];
        [$status, $output] = self::script($code, ['-d', 'memory_limit=256M'], $files);
        [$message, $megabytes, $sum] = explode("\n", $output) + ['', '', ''];
        self::assertSame([0, '200000'], [$status, $sum], $output);
        self::assertStringContainsString('talario.memory_limit allows 50331648 bytes', $message);
        self::assertLessThan(96, (int) $megabytes);
    }

    public function testMemoryThatWasFreedServesAnotherUse(): void
    {
        $code = 'foreach ([30, 25, 35, 20] as $size) { $x = Tensor::zeros([$size << 18]); Engine::synchronize(); unset($x); }
            echo count(Talario\Dataset::fromTensors(Tensor::ones([1_000_000, 2]))->describe()) > 0;';
        self::assertSame([0, '1'], self::script($code, ['-d', 'talario.memory_limit=48M']));
    }

    public function testASizeThatIsNotOneIsRefused(): void
    {
        [, $output] = self::script(
            'var_dump(ini_set("talario.memory_limit", "lots"), ini_get("talario.memory_limit"));',
        );
        self::assertMatchesRegularExpression('/must be a size such as 512M, not "lots".*false.*"-1"/s', $output);
    }

    /** Each would take hours. */
    public static function longWork(): array
    {
        return [
            'a product' => ['$x = Tensor::ones([1, 1])->expand([2000, 1 << 20]); $y = $x->matmul($x->t())'],
            'attention' => [
                '$x = Tensor::ones([1, 1, 1 << 20, 16]); $y = Talario\NN\Functional::scaledDotProductAttention($x, $x, $x)',
            ],
            'a convolution' => [
                '$y = Talario\NN\Functional::conv2d(Tensor::ones([1, 1, 4000, 4000]), Tensor::ones([4, 1, 1000, 1000]))',
            ],
            'a depthwise one' => [
                '$y = Talario\NN\Functional::conv2d(Tensor::ones([1, 16, 1500, 1500]), Tensor::ones([16, 1, 700, 700]), groups: 16)',
            ],
            'max pooling' => ['$y = Talario\NN\Functional::maxPool2d(Tensor::ones([1, 1, 4000, 4000]), 1000, 1)'],
            'pooling' => ['$y = Talario\NN\Functional::avgPool2d(Tensor::ones([1, 1, 4000, 4000]), 1000, 1)'],
        ];
    }

    /** @dataProvider longWork */
    public function testTheTimeLimitStopsAKernelAndItsResultIsNotUsed(string $work): void
    {
        $code = '$kept = Tensor::from([7]); set_time_limit(1); register_shutdown_function(function () use (&$y, $kept) {
                try { $y->sum()->item(); } catch (Talario\TalarioException $error) { echo $error->getMessage(), " ", ($kept + 1)->item(); }
            }); ' . $work . '; try { Engine::synchronize(); } catch (Throwable) { echo "caught"; }';
        [$status, $output] = self::script($code);
        self::assertSame(255, $status);
        self::assertMatchesRegularExpression(
            '/^\s*Fatal error: Maximum execution time of 1 second.*was stopped 8$/s',
            $output,
        );
    }

    public static function longHostWork(): array
    {
        return [
            'a shuffle' => ['Tensor::randperm(400_000_000)'],
            'boosting' => [
                '(new Talario\Estimators\HistGradientBoostingRegressor(maxIter: PHP_INT_MAX, earlyStopping: false))
                    ->fit(Talario\Dataset::fromTensors(Tensor::randn([50_000, 9]), Tensor::randn([50_000])))',
            ],
            'an array that repeats one row' => ['Tensor::from(array_fill(0, 45_000, array_fill(0, 45_000, true)))'],
        ];
    }

    /** @dataProvider longHostWork */
    public function testTheTimeLimitStopsALoopOnTheHost(string $work): void
    {
        $code = 'set_time_limit(1); register_shutdown_function(fn () => print(" " . getrusage()["ru_utime.tv_sec"])); ';
        [, $output] = self::script($code . $work . ';');
        self::assertMatchesRegularExpression('/Maximum execution time of 1 second.* [01]$/s', $output);
    }

    public function testAShutdownFunctionIsStillLimitedAfterATimeoutInAKernel(): void
    {
        $code = 'set_time_limit(1); register_shutdown_function(function () {
                while (getrusage()["ru_utime.tv_sec"] < 8); echo "unlimited";
            }); ' . self::longWork()['a product'][0] . '; Engine::synchronize();';
        [, $output] = self::script($code, ['-d', 'hard_timeout=1']);
        self::assertStringContainsString('Maximum execution time', $output);
        self::assertStringNotContainsString('unlimited', $output);
    }

    public function testAListOfTensorsThatPhpCannotHoldIsRefused(): void
    {
        $code = 'try { Tensor::zeros([400_000])->unbind(); } catch (Talario\Exception\MemoryException) { echo "refused"; }';
        self::assertSame([0, 'refused'], self::script($code, ['-d', 'memory_limit=32M']));
    }

    public function testATimeLimitChangesNoBit(): void
    {
        $code = 'Engine::manualSeed(1); $x = Tensor::randn([2300, 2300]); echo md5($x->matmul($x)->softmax(1)->sum(0)->toBytes());';
        self::assertSame(self::script($code, ['-d', 'max_execution_time=0']), self::script($code));
    }
}
