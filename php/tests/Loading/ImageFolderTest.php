<?php

declare(strict_types=1);

namespace Talario\Tests\Loading;

use RuntimeException;
use Talario\Data\DataLoader;
use Talario\Data\ImageFolder;
use Talario\Data\Subset;
use Talario\Data\Transforms as T;
use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Exception\ShapeException;
use Talario\NN;
use Talario\NN\Functional as F;
use Talario\Optim\SGD;
use Talario\Pretrained\ImageClassifier;
use Talario\Tensor;
use Talario\Trainer;

final class ImageFolderTest extends LoadingCase
{
    /** The start of a script whose `$loader` has endless work for its threads. */
    private const BUSY = 'use Talario\Data\{DataLoader, ImageFolder, RandomSampler, Transforms as T};
        $folder = new ImageFolder(getenv("PHOTOS"), [new T\CenterCrop($side ?? 128), new T\RandomCrop(100)]);
        $loader = new DataLoader($folder, 8, sampler: new RandomSampler($folder, true, $samples ?? 100000), numWorkers: 3);';

    private string $photos;

    protected function setUp(): void
    {
        parent::setUp();
        $this->photos = $this->folder('photos', ['cats' => 'turned.jpg', 'dogs' => 'plain.png'], 5);
    }

    private function folder(string $name, array $images, int $copies): string
    {
        foreach ($images as $class => $image) {
            mkdir("{$this->dir}/{$name}/{$class}", recursive: true);
            for ($copy = 0; $copy < $copies; $copy++) {
                copy(self::IMAGES . "/{$image}", "{$this->dir}/{$name}/{$class}/{$copy}{$image}");
            }
        }
        return realpath("{$this->dir}/{$name}");
    }

    private static function augmented(string $root): ImageFolder
    {
        return new ImageFolder($root, [new T\RandomResizedCrop(4), new T\ColorJitter(0.2), new T\ToTensor()]);
    }

    private static function trainer(?callable $loss = null): Trainer
    {
        Engine::manualSeed(4);
        $model = new NN\Sequential(new NN\Flatten(), new NN\Dropout(0.1), new NN\Linear(48, 2));
        return new Trainer(
            $model,
            new SGD($model->parameters(), lr: 0.1),
            $loss ?? F::crossEntropy(...),
            progress: false,
        );
    }

    private function busy(string $before, string $after, array $options = []): array
    {
        return self::script($before . self::BUSY . $after, $options, ['PHOTOS' => $this->photos]);
    }

    public function testItListsImagesByClass(): void
    {
        $root = $this->folder(
            'odd',
            ['10' => 'grey.png', '9' => 'cmyk.jpg', "Zo\xEB/deep" => 'turned.webp', '.git' => 'plain.png'],
            1,
        );
        array_map(static fn(string $junk) => touch("{$root}/{$junk}"), ['9/._0.jpg', '9/Thumbs.db', 'README']);
        $folder = new ImageFolder(new \SplFileInfo("{$root}/"), new T\Resize([2, 3]));
        self::assertSame([['10', '9', "Zo\xEB"], [0, 1, 2]], [$folder->classes(), $folder->targets()]);
        self::assertSame([10 => 0, 9 => 1, "Zo\xEB" => 2], $folder->classToIdx());
        self::assertSame(["{$root}/Zo\xEB/deep/0turned.webp", 2], iterator_to_array($folder->samples())[2]);
        self::assertSame(self::plain([(new T\Resize([2, 3]))(self::IMAGES . '/cmyk.jpg'), 1]), self::plain($folder[1]));
        self::assertSame(self::plain([DataLoader::defaultCollate($folder)]), self::plain(new DataLoader($folder, 3)));

        $isPng = static fn(string $path) => str_ends_with($path, '.png');
        self::assertSame([0], (new ImageFolder($root, isValidFile: $isPng, allowEmpty: true))->targets());
        self::assertThrows(
            FileException::class,
            "the class '9' has no images",
            static fn() => new ImageFolder($root, isValidFile: $isPng),
        );
        self::assertThrows(FileException::class, 'no such folder', static fn() => new ImageFolder("{$root}/none"));
        self::assertThrows(ArgumentException::class, 'asks for sample 3, but there are 3', static fn() => $folder[3]);
    }

    public function testAugmentationDependsOnlyOnTheSeedTheEpochAndThePlace(): void
    {
        $epochs = function (int $batchSize, int $workers, ?callable $collate = null): array {
            Engine::manualSeed(9);
            $loader = new DataLoader(
                self::augmented($this->photos),
                $batchSize,
                true,
                numWorkers: $workers,
                collateFn: $collate,
            );
            $batches = [...$loader, ...$loader];
            return self::plain([Tensor::cat(array_column($batches, 0)), Tensor::cat(array_column($batches, 1))]);
        };
        $expected = $epochs(4, 0);
        self::assertCount(20, array_unique($expected[0], SORT_REGULAR));
        foreach ([[4, 1], [1, 3], [64, 2], [3, 2, DataLoader::defaultCollate(...)]] as $settings) {
            self::assertSame($expected, $epochs(...$settings));
        }
    }

    public function testAnErrorNamesItsFileAndComesWithItsBatch(): void
    {
        $cut = "{$this->photos}/dogs/1plain.png";
        file_put_contents($cut, substr(file_get_contents($cut), 0, 200));
        foreach ([0, 2] as $workers) {
            $batches = (new DataLoader(self::augmented($this->photos), 3, numWorkers: $workers))->getIterator();
            $batches->next();
            self::assertSame([0, 0, 1], $batches->current()[1]->toArray());
            self::assertThrows(FileException::class, "cannot read {$cut}: it is cut short", $batches->next(...));
        }
        // A shard's other images are not even opened.
        $shards = (new DataLoader(self::augmented($this->photos), 5))
            ->batcher()
            ->epoch(0, static fn() => [[2, 3]]);
        self::assertCount(2, iterator_to_array($shards));
        $mixed = new ImageFolder($this->folder('mixed', ['a' => 'plain.png', 'b' => 'turned.jpg'], 1));
        self::assertThrows(
            ShapeException::class,
            '0turned.jpg has shape',
            static fn() => [...new DataLoader($mixed, 2)],
        );
    }

    public function testAnInterruptedRunEndsWithTheSameBitsOnOtherThreads(): void
    {
        $run = function (int $workers, int $steps, string $checkpoint): array {
            $loss = static function (Tensor $outputs, Tensor $labels) use (&$steps): Tensor {
                return Engine::isGradEnabled() && $steps-- === 0
                    ? throw new RuntimeException('killed')
                    : F::crossEntropy($outputs, $labels);
            };
            $loader = new DataLoader(self::augmented($this->photos), 3, true, numWorkers: $workers);
            return self::trainer($loss)
                ->fit($loader, 3, validation: $loader, checkpoint: "{$this->dir}/{$checkpoint}", checkpointEvery: 1)
                ->epochs;
        };
        $whole = $run(1, -1, 'whole');
        self::assertThrows(RuntimeException::class, 'killed', static fn() => $run(3, 6, 'parts'));
        rename($this->photos, $this->photos = "{$this->dir}/moved");
        self::assertSame($whole, $run(0, 6, 'parts'));
        copy(self::IMAGES . '/grey.png', "{$this->photos}/dogs/0plain.png");
        self::assertThrows(FileException::class, 'samples', static fn() => $run(0, -1, 'parts'));
    }

    public function testAnotherFolderIsNumberedAsTheTrainingFolderWas(): void
    {
        $plain = static fn(string $root) => new ImageFolder($root, [new T\Resize([4, 4]), new T\ToTensor()]);
        $trainer = self::trainer();
        $trainer->fit($plain($this->photos));
        $dogs = $plain($this->folder('dogs', ['dogs' => 'plain.png'], 1));
        $expected = F::crossEntropy($trainer->predict($dogs), Tensor::from([1]))->item();
        self::assertSame($expected, $trainer->evaluate($dogs)['loss']);
        self::assertSame($expected, $trainer->evaluate(new Subset(new Subset($dogs, [0, 0]), [1]))['loss']);
        $birds = $plain($this->folder('birds', ['birds' => 'plain.png'], 1));
        self::assertThrows(ArgumentException::class, "the class 'birds'", static fn() => $trainer->evaluate($birds));
    }

    public function testAFormatOfTorchvisionsThatCannotBeReadIsNotSkipped(): void
    {
        file_put_contents("{$this->photos}/dogs/sign.ppm", "P3 1 1 255 0 0 0\n");
        self::assertThrows(FileException::class, 'sign.ppm', fn() => [...new ImageFolder($this->photos)]);
    }

    public function testFineTuningTakesFoldersTablesAndLoaders(): void
    {
        $load = static fn() => ImageClassifier::load(self::IMAGES . '/../timm');
        $tune = static function (mixed $data, mixed ...$options) use ($load): array {
            Engine::manualSeed(3);
            return $load()->fineTune($data, 2, ...$options)->epochs;
        };
        $folder = new ImageFolder($this->photos);
        $rows = array_map(static fn(array $sample) => [
            'path' => $sample[0],
            'pet' => $folder->classes()[$sample[1]],
        ], [...$folder->samples()]);
        $expected = $tune($this->photos, 4, validation: $this->photos);
        self::assertSame($expected, $tune(
            Dataset::fromRows($rows, 'pet'),
            4,
            validation: new Subset($folder, range(0, 9)),
        ));
        self::assertSame($expected, $tune(
            new DataLoader($folder, 4, true, numWorkers: 0),
            validation: new DataLoader($folder, 4),
        ));
        self::assertNotSame($expected, $tune(
            new ImageFolder($this->photos, new T\RandomRotation(30)),
            4,
            validation: $folder,
        ));

        [$classifier, $photo] = [$load(), [self::IMAGES . '/plain.png']];
        $before = $classifier->predictProba($photo);
        self::assertThrows(
            ArgumentException::class,
            'before ToTensor',
            fn() => $classifier->fineTune(self::augmented($this->photos)),
        );
        touch("{$this->photos}/dogs/empty.jpg");
        self::assertThrows(FileException::class, 'empty.jpg', fn() => $classifier->fineTune($this->photos));
        self::assertSame($before, $classifier->predictProba($photo));
    }

    public function testMemoryIsFlatAndThreadsEndWithTheLoop(): void
    {
        [$status, $output] =
            $this->busy('', '
            $threads = fn () => count(array_filter(glob("/proc/self/task/*/comm"), fn ($name) => str_contains((string) @file_get_contents($name), "image")));
            foreach ($loader as $step => $batch) {
                $peaks[$step] = peakKilobytes();
                if ($step === 50) { $during = $threads(); break; }
            }
            usleep(20000);
            echo json_encode([$during, $threads(), $peaks[50] - $peaks[10] < 2000]);');
        self::assertSame([0, '[3,0,true]'], [$status, $output]);
    }

    public function testTheThreadsObeyTheLimits(): void
    {
        $start = hrtime(true);
        [$status, $output] = $this->busy('set_time_limit(1);', 'foreach ($loader as $batch);');
        self::assertSame(255, $status);
        self::assertStringContainsString('Maximum execution time of 1 second', $output);
        self::assertLessThan(30e9, hrtime(true) - $start);

        $read = 'try { echo iterator_count($loader); } catch (Talario\TalarioException $error) { echo $error::class, $error->getMessage(); }';
        $limit = ['-d', 'talario.memory_limit=16M'];
        self::assertMatchesRegularExpression(
            '/MemoryExceptioncannot read .*\.(jpg|png): out of memory/',
            $this->busy('$side = 3000;', $read, $limit)[1],
        );
        // There is room for one image at a time, and not for two.
        self::assertSame([0, '1'], $this->busy('[$side, $samples] = [1900, 4];', $read, $limit));

        symlink(realpath(self::IMAGES . '/plain.png'), "{$this->photos}/dogs/outside.png");
        $confine = 'ini_set("open_basedir", getenv("PHOTOS") . ":' . realpath(self::ROOT . '/php/src') . '");';
        $output = $this->busy('', $confine . $read)[1];
        self::assertStringContainsString('outside.png: it is outside open_basedir', $output);
    }

    /** @requires extension pcntl */
    public function testAForkedChildFinishesTheEpoch(): void
    {
        [$status, $output] =
            $this->busy('$samples = 48;', '
            foreach ($loader as $step => [$images]) {
                $child ??= pcntl_fork();
                $bytes[] = $images->toBytes();
            }
            if ($child > 0) { pcntl_wait($status); }
            echo md5(implode($bytes)), " ", count($bytes), "\n";
            // This one ends with images in hand, which it does not own.
            foreach ($loader as $batch) { pcntl_fork() > 0 && pcntl_wait($status); exit; }');
        self::assertSame(0, $status);
        self::assertMatchesRegularExpression('/^(\w+ 6\n)\1$/', $output);
    }
}
