<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

use Talario\Internal\Console\PublishedTask;
use Talario\ModelStore;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\ImageEmbedder;
use Talario\Pretrained\QuestionAnswerer;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\TokenClassifier;
use Talario\Pretrained\Transcriber;
use Talario\Pretrained\ZeroShotClassifier;
use Talario\Search\Index;

final class PredictTasksTest extends ConsoleCase
{
    private const FIXTURES = __DIR__ . '/../fixtures/';
    private const EMBEDDER = self::FIXTURES . 'published/embedder';

    public function testEachTaskPrintsWhatItsClassGives(): void
    {
        [$text, $labels] = ['The cat sat on the mat.', ['--label=cat', '--label=dog']];
        [$image, $audio] = [
            self::FIXTURES . 'published/images/plain.png',
            self::FIXTURES . 'media/recordings/speech.mp3',
        ];
        (new Index(Embedder::load(self::EMBEDDER)))->putMany(['cat', 'dog'])->save("{$this->dir}/index");
        // @mago-format-ignore-next
        $cases = [
            ['embed', 'published/embedder', [$text], static fn($at) => Embedder::load($at)->embed($text)->toArray()],
            ['rank', 'published/reranker', [$text, '--query=cat'], static fn($at) => Reranker::load($at)->rank('cat', [$text])[0]],
            ['search', null, [$text, '--top-k=1'], static fn($at) => Index::load($at)->search($text, 1)],
            ['classify', 'published/distilbert', [$text, '--top-k=1'], static fn($at) => TextClassifier::load($at)->predictProba([$text], 1)[0]],
            ['zero-shot', 'text-models/bart-inference', [$text, ...$labels], static fn($at) => ZeroShotClassifier::load($at)->predictProba([$text], ['cat', 'dog'])[0]],
            ['entities', 'text-models/bert-entities', [$text], static fn($at) => TokenClassifier::load($at)->predict([$text])[0]],
            ['answer', 'text-models/bert-answers', [$text, '--query=Who?'], static fn($at) => QuestionAnswerer::load($at)->answer('Who?', $text)],
            ['generate', 'text-models/flan-t5', [$text, '--max-new-tokens=5', '--num-beams=2'], static fn($at) => TextGenerator::load($at)->generate($text, 5, numBeams: 2)],
            ['classify-image', 'media/vit', [$image], static fn($at) => ImageClassifier::load($at)->predictProba([$image])[0]],
            ['embed-image', 'media/clip', [$image], static fn($at) => ImageEmbedder::load($at)->embed($image)->toArray()],
            ['embed-caption', 'media/clip', [$text], static fn($at) => ImageEmbedder::load($at)->embedText($text)->toArray()],
            ['zero-shot-image', 'media/clip', [$image, ...$labels], static fn($at) => ImageEmbedder::load($at)->predictProba([$image], ['cat', 'dog'])[0]],
            ['transcribe', 'media/whisper', [$audio, '--language=fr', '--translate'], static fn($at) => Transcriber::load($at)->transcribe($audio, 'fr', 'translate')],
            ['transcribe', 'media/whisper', [$audio, '--segments'], static fn($at) => Transcriber::load($at)->segments($audio)],
        ];
        self::assertSame(PublishedTask::names(), array_unique(array_column($cases, 0)));
        foreach ($cases as [$task, $model, $arguments, $call]) {
            $folder = $model === null ? "{$this->dir}/index" : self::FIXTURES . $model;
            self::assertEquals(
                $call($folder),
                json_decode($this->succeed('predict', "--task={$task}", $folder, ...$arguments), true),
                $task,
            );
        }
    }

    public function testEverySavedTaskIsInspectedAndPredictsWithoutBeingNamed(): void
    {
        [$text, $image] = ['The cat sat on the mat.', self::FIXTURES . 'published/images/plain.png'];
        $cases = [
            'embed' => [Embedder::class, 'published/embedder', $text],
            'classify' => [TextClassifier::class, 'published/distilbert', $text],
            'zero-shot' => [
                ZeroShotClassifier::class,
                'text-models/bart-inference',
                $text,
                '--label=cat',
                '--label=dog',
            ],
            'entities' => [TokenClassifier::class, 'text-models/bert-entities', $text],
            'answer' => [QuestionAnswerer::class, 'text-models/bert-answers', $text, '--query=Who?'],
            'classify-image' => [ImageClassifier::class, 'media/vit', $image],
        ];
        foreach ($cases as $task => [$class, $folder]) {
            [$model, $arguments] = [$class::load(self::FIXTURES . $folder), array_slice($cases[$task], 2)];
            $expected = $this->succeed('predict', "--task={$task}", self::FIXTURES . $folder, ...$arguments);
            method_exists($model, 'save')
                ? $model->save("{$this->dir}/model")
                : ModelStore::save($model, "{$this->dir}/model");
            self::assertSame($expected, $this->succeed('predict', 'model', ...$arguments));
            $description = $this->succeed('inspect', 'model');
            self::assertRow(['task', $task], $description);
            self::assertMatchesRegularExpression('/^model: \w+, [\d.]+ [KM]iB/', $description);
        }
        $this->assertFails('has the task classify-image, not embed', ['predict', '--task=embed', 'model', 'cat'], 2);
        $this->assertFails('which is an input', ['predict', 'model', $image, '-o', 'model/config.json']);
    }

    public function testATableGetsALabelOrJsonForEachOfItsTexts(): void
    {
        $classifier = TextClassifier::load(self::FIXTURES . 'published/distilbert');
        $classifier->save("{$this->dir}/model");
        $file = $this->file('new.csv', "n,text\n1,the cat\n2,\n3,a dog\n");
        $rows = $this->predict($file, '--probabilities');
        [$labels, $class] = [$classifier->predict(['the cat', 'a dog']), $classifier->classes()[0]];
        self::assertSame([$labels[0], '', $labels[1]], array_column($rows, 'prediction'));
        self::assertEqualsWithDelta(
            $classifier->predictProba(['a dog'])[0][$class],
            (float) $rows[2]["probability_{$class}"],
            1e-6,
        );

        $index = (new Index(Embedder::load(self::EMBEDDER)))->putMany(['cat', 'dog']);
        $index->save("{$this->dir}/model");
        self::assertRow(['documents', '2'], $this->succeed('inspect', 'model'));
        $file = $this->file('two.csv', "who,text\nann,dog\n");
        $this->assertFails('--column; there are who, text', ['predict', 'model', $file, '--header']);
        self::assertEquals(
            $index->search('dog'),
            json_decode($this->predict($file, '--header', '--column=text')[0]['prediction'], true),
        );
    }

    public function testInputsComeFromFilesAndFromLinesOfStdin(): void
    {
        $expected = $this->succeed('predict', '--task=embed', self::EMBEDDER, 'cat', 'dog');
        self::assertSame(2, substr_count($expected, "\n"));
        $file = $this->file('dog.txt', "\u{FEFF}dog");
        self::assertSame($expected, $this->succeed('predict', '--task=embed', self::EMBEDDER, 'cat', "--file={$file}"));
        $program = [PHP_BINARY, '-dextension=' . getenv('TALARIO_TEST_EXTENSION'), self::PROGRAM];
        $piped = [
            'sh',
            '-c',
            'printf "cat\r\ndog" | "$@"',
            'sh',
            ...$program,
            'predict',
            '--task=embed',
            self::EMBEDDER,
        ];
        self::assertSame([0, $expected, ''], $this->execute($piped));
    }

    public function testMistakesAreNamed(): void
    {
        $this->assertFails('--task must be one of embed, rank', ['predict', '--task=sing', 'model'], 2);
        $this->assertFails('answer needs --query', ['predict', '--task=answer', 'model', 'text'], 2);
        $this->assertFails(
            'embed takes no --language',
            ['predict', '--task=embed', 'model', 'text', '--language=de'],
            2,
        );
        $this->assertFails('there is no file absent.txt', [
            'predict',
            '--task=embed',
            self::EMBEDDER,
            '--file=absent.txt',
        ]);
        $this->assertFails('input 2: ', ['predict', '--task=embed', self::EMBEDDER, 'cat', "\xff"]);
        $this->assertFails('input 1: cannot read a.wav', [
            'predict',
            '--task=transcribe',
            self::FIXTURES . 'media/whisper',
            'a.wav',
        ]);
    }
}
