<?php

declare(strict_types=1);

namespace Talario\Tests\Loading;

use SplFileInfo;
use Talario\Data\Transforms as T;
use Talario\DType;
use Talario\Engine;
use Talario\TalarioException;
use Talario\Tensor;

/** The transforms, against what `record_image_transforms.py` recorded of torchvision. */
final class TransformsTest extends LoadingCase
{
    private const PHOTO = self::IMAGES . '/plain.png';

    private static function recorded(string $part): array
    {
        return json_decode(file_get_contents(__DIR__ . '/../fixtures/image-transforms.json'), true)[$part];
    }

    private static function digest(Tensor $image): string
    {
        return '[' . implode(', ', $image->shape()) . '] ' . substr(md5($image->toBytes()), 0, 10);
    }

    public function testThePixelsAreTorchvisions(): void
    {
        $photo = (new T\Compose([]))(self::PHOTO);
        $numbers = Tensor::arange(1 << 18)->mul(10_368_889)->remainder(1 << 24);
        $colours = Tensor::stack([$numbers->div(65_536, 'floor'), $numbers->div(256, 'floor'), $numbers])->remainder(
            256,
        )->byte();
        $images = [
            'photo' => self::PHOTO,
            'upright' => $photo[':, :47, :31'],
            'grey' => $photo[1],
            'tall' => $colours[':, :1500']->reshape([3, 500, 3]),
            'colours' => $colours->reshape([3, 512, 512]),
        ];
        $camelCase = static fn(string $name) => lcfirst(str_replace('_', '', ucwords($name, '_')));
        $build = static fn(array $step) => new (T::class . "\\{$step[0]}")(...array_combine(
            array_map($camelCase, array_keys($step[1])),
            $step[1],
        ));
        [$expected, $actual] = [[], []];
        foreach (self::recorded('certain') as [$image, $steps, $digest]) {
            $name = $image . json_encode($steps);
            [$expected[$name], $actual[$name]] = [
                $digest,
                self::digest((new T\Compose(array_map($build, $steps)))($images[$image])),
            ];
        }
        self::assertSame($expected, $actual);
    }

    public function testColorJitterTakesEveryOrder(): void
    {
        $jitter = new T\ColorJitter([1.3, 1.3], [0.7, 0.7], [1.5, 1.5], [0.1, 0.1]);
        $seen = array_map(static fn() => self::digest($jitter(self::PHOTO)), range(1, 200));
        self::assertEqualsCanonicalizing(array_unique(self::recorded('jittered')), array_unique($seen));
    }

    public function testRectanglesAreDrawnAsTorchvisionDrawsThem(): void
    {
        // Each pixel holds its row and its column, counted from 1.
        $ones = Tensor::ones([48, 72], DType::Int64);
        $grid = Tensor::stack([$ones->cumsum(0), $ones->cumsum(1), $ones])->byte();
        $transforms = [
            'RandomResizedCrop' => new T\RandomResizedCrop([48, 72], interpolation: 'nearest'),
            'RandomCrop' => new T\RandomCrop([44, 30]),
            'RandomErasing' => new T\Compose([new T\ToTensor(), new T\RandomErasing(p: 1)]),
        ];
        foreach (self::recorded('rectangles') as $name => [$means, $deviations]) {
            $images = Tensor::stack(array_map(static fn() => $transforms[$name]($grid), range(1, 600)));
            $seen = ($name === 'RandomErasing' ? $images->eq(0)->mul($grid) : $images)[':, :2']->long();
            [$first, $last] = [$seen->where($seen->gt(0), 99)->amin([2, 3]), $seen->amax([2, 3])];
            $boxes = Tensor::cat([$first->sub(1), $last->sub($first)->add(1)], 1)->float();
            foreach ($deviations as $at => $deviation) {
                // Four standard errors.
                self::assertEqualsWithDelta(
                    $means[$at],
                    $boxes->mean(0)[$at]->item(),
                    (4 * $deviation) / sqrt(600),
                    $name,
                );
                self::assertEqualsWithDelta($deviation, $boxes->std(0)[$at]->item(), 0.12 * $deviation, $name);
            }
        }
    }

    public function testTheOtherRandomParametersCoverTheirRanges(): void
    {
        $draw = static fn(T\Transform $transform, Tensor $image) => Tensor::stack(array_map(
            static fn() => $transform($image),
            range(1, 400),
        ))->float();
        $pair = Tensor::from([[0, 100]], DType::UInt8);
        self::assertEqualsWithDelta(20, $draw(new T\RandomHorizontalFlip(0.2), $pair)[':, 0, 0, 0']->mean()->item(), 8);
        $levels = $draw(new T\ColorJitter(brightness: 0.5), $pair)[':, 0, 0, 1'];
        self::assertEqualsWithDelta([50, 100, 149], self::plain([$levels->min(), $levels->mean(), $levels->max()]), 4);
        $places = $draw(new T\RandomCrop([1, 3], padIfNeeded: true, fill: 7), $pair)->flatten(1)->toArray();
        self::assertEqualsCanonicalizing(
            ['[7,0,100]', '[0,100,7]'],
            array_unique(array_map(json_encode(...), $places)),
        );

        $erase = static fn(mixed $value) => new T\Compose([
            new T\ToTensor(),
            new T\RandomErasing(0.5, [0.25, 0.25], [1, 1], $value),
        ]);
        $black = Tensor::zeros([3, 8, 8], DType::UInt8);
        $sums = $draw($erase([1, 2, 3]), $black)->sum([2, 3])->toArray();
        self::assertEqualsWithDelta(
            ['[0,0,0]' => 200, '[16,32,48]' => 200],
            array_count_values(array_map(json_encode(...), $sums)),
            40,
        );
        $noise = $draw($erase('random'), $black);
        $noise = $noise->maskedSelect($noise->ne(0));
        self::assertEqualsWithDelta([0, 1], [$noise->mean()->item(), $noise->std()->item()], 0.04);
    }

    public function testAnImageIsAPathItsContentsOrATensor(): void
    {
        $transform = new T\Compose([new T\Compose([new T\RandomResizedCrop(8)]), new T\RandomRotation(30)]);
        $results = array_map(static function (mixed $image) use ($transform): string {
            Engine::manualSeed(2);
            return self::digest($transform($image));
        }, [
            self::PHOTO,
            new SplFileInfo(self::PHOTO),
            file_get_contents(self::PHOTO),
            (new T\Compose([]))(self::PHOTO),
        ]);
        self::assertCount(1, array_unique($results));
    }

    public function testAnyImageSurvivesAnyTransform(): void
    {
        mt_srand(1);
        $side = static fn() => [1, 2, 3, mt_rand(4, 40)][mt_rand(0, 3)];
        for ($case = 0; $case < 300; $case++) {
            $size = [$side(), $side()];
            $transforms = [
                new T\Resize($side(), ['nearest', 'lanczos'][mt_rand(0, 1)], mt_rand(41, 50)),
                new T\CenterCrop([$side(), $side()]),
                new T\RandomCrop(
                    [$side(), $side()],
                    $side(),
                    true,
                    paddingMode: ['edge', 'reflect', 'symmetric'][mt_rand(0, 2)],
                ),
                new T\RandomResizedCrop($side(), [0, 2], [1e-9, 1e9]),
                new T\RandomRotation(
                    1e6,
                    ['nearest', 'bilinear'][mt_rand(0, 1)],
                    mt_rand(0, 1) === 1,
                    [-$side(), 65_535],
                ),
                new T\ColorJitter(1e30, 2, 2, 0.5),
            ];
            shuffle($transforms);
            $chain = new T\Compose([
                ...$transforms,
                new T\Resize($size),
                new T\ToTensor(),
                new T\RandomErasing(1, [0, 1]),
            ]);
            self::assertSame([3, ...$size], $chain(Tensor::randint(256, [3, $side(), $side()])->byte())->shape());
        }
    }

    public function testBadArgumentsAreNamed(): void
    {
        $run = static fn(T\Transform ...$all) => static fn() => (new T\Compose($all))(self::PHOTO);
        $cases = [
            'Resize: size must be an int from 1' => static fn() => new T\Resize([0, 3]),
            'the width must be from 1 to 65535' => static fn() => new T\CenterCrop([1, 65_536]),
            'maxSize goes with' => static fn() => new T\Resize([2, 2], maxSize: 9),
            'interpolation must be one of' => static fn() => new T\RandomRotation(1, 'bicubic'),
            'degrees must be finite and in order' => static fn() => new T\RandomRotation(-1),
            'brightness must be finite and in order' => static fn() => new T\ColorJitter(NAN),
            'hue must be within' => static fn() => new T\ColorJitter(hue: 0.6),
            'ratio must be above 0' => static fn() => new T\RandomResizedCrop(2, ratio: [0, 1]),
            'fill must be from 0 to 255' => static fn() => new T\RandomCrop(2, fill: 256),
            'padding must be an int' => static fn() => new T\RandomCrop(2, [1, 2, 3]),
            'p must be from 0 to 1' => static fn() => new T\RandomVerticalFlip(2),
            'std must be above 0' => static fn() => new T\Normalize(0, [1, 0, 1]),
            'in a collateFn' => static fn() => new T\Compose([static fn($image) => $image]),
            'Normalize must come after ToTensor' => $run(new T\Normalize(0, 1)),
            'Resize must come before ToTensor' => $run(new T\ToTensor(), new T\Resize(2)),
            'mean has 3 numbers, for 1 channels' => $run(
                new T\Grayscale(),
                new T\ToTensor(),
                new T\Normalize([1, 2, 3], 1),
            ),
            'plain.png: it has 72 by 48 pixels, and RandomCrop needs 50 by 50' => $run(new T\RandomCrop(50)),
            'the limits are' => $run(new T\Resize(60_000)),
            'not float32 of shape' => static fn() => (new T\ToTensor())(Tensor::ones([3, 2, 2])),
            '1 or 3 channels, not 4' => static fn() => (new T\ToTensor())(Tensor::ones([4, 2, 2])->byte()),
        ];
        foreach ($cases as $message => $case) {
            self::assertThrows(TalarioException::class, $message, $case);
        }
    }
}
