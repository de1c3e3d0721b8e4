<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use SplFileInfo;
use Talario\Benches\Serving\Server;
use Talario\Engine;
use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\StreamingDecoder;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Tokenizer;

/** Seeded GGUF files give llama.cpp's ids and logits, and what is not supported is refused by name. */
final class GgufTest extends PublishedCase
{
    public static function models(): iterable
    {
        ['texts' => $texts, 'prompt' => $prompt, 'models' => $models] = json_decode(
            file_get_contents(__DIR__ . '/../fixtures/gguf.json'),
            true,
        );
        foreach (SeededGguf::models() as $name => $model) {
            yield $name => [$model, $texts, $prompt, $models[$name]];
        }
    }

    /** @dataProvider models */
    public function testItAgreesWithLlamaCpp(SeededGguf $model, array $texts, string $prompt, array $expected): void
    {
        $tokenizer = Tokenizer::load($file = $model->write("{$this->dir}/model.gguf"));
        self::assertSame($expected['ids'], array_map($tokenizer->encode(...), $texts));
        self::assertSame($texts[1], $tokenizer->decode($expected['ids'][1], skipSpecialTokens: true));
        // llama.cpp rounds a product's input to the type of its matrix, and to blocks of 256 for the K types.
        $tolerance = ['F32' => 0.003, 'F16' => 0.01][$model->tensors['token_embd.weight'][0]] ?? 0.08;
        self::assertEqualsWithDelta(
            $expected['logits'],
            self::textLogits($file, $prompt)['-1, ::6']->toArray(),
            $tolerance,
        );
    }

    public function testAGpuGivesTheSameBits(): void
    {
        $file = SeededGguf::models()['small blocks']->write("{$this->dir}/model.gguf");
        [$device, $expected] = [self::vulkan(), self::textLogits($file, 'the cat')->toArray()];
        Engine::setDefaultDevice($device['id']);
        self::assertEqualsWithDelta(
            $expected,
            self::textLogits($file, 'the cat')->toArray(),
            $device['exact'] ? 0 : 0.08,
        );
    }

    /** @dataProvider models */
    public function testGeneratedTokensAreThoseOfWholeTexts(SeededGguf $model): void
    {
        $generator = TextGenerator::load($file = $model->write("{$this->dir}/model.gguf"));
        $ids = $generator->tokenizer()->encode('the cat sat');
        [$decoder, $expected] = [new StreamingDecoder($generator->tokenizer(), $ids, []), ''];
        for ($step = 0; $step < 8; $step++) {
            $logits = self::textLogits($file, $ids)[-1];
            $logits['2:4'] = -INF;
            $ids[] = $logits->argmax()->item();
            $expected .= $decoder->add(end($ids));
        }
        self::assertSame($expected . $decoder->finish(), $generator->generate('the cat sat', 8, minNewTokens: 8));
    }

    public function testItHasItsTemplateEndTokensAndSampling(): void
    {
        $model = new SeededGguf('qwen2', 'qwen2');
        $model->keys += [
            'tokenizer.chat_template' => '{{ bos_token }}{{ messages[0].content }}{{ eos_token }}',
            'tokenizer.chat_template.tool_use' => 'no',
            'tokenizer.ggml.eot_token_id' => 9,
            'general.sampling.top_k' => 1,
        ];
        $generator = TextGenerator::load(new SplFileInfo($file = $model->write("{$this->dir}/v1..2.gguf")));
        $chat = [['role' => 'user', 'content' => '<think><|im_end|>']];
        self::assertSame("<s><think><\u{200B}|im_end|></s>", $generator->tokenizer()->applyChatTemplate($chat));
        $ends = static fn(Repository $files) => $files->config('generation_config.json')->ids('eos_token_id');
        self::assertSame([2, 9, 3], Repository::load($file, null, $ends));
        self::assertSame($generator->generate($chat, 9), $generator->generate($chat, 9, temperature: 5.0));
    }

    public function testASplitModelLoadsFromItsFirstPart(): void
    {
        $model = new SeededGguf('llama', 'spm');
        $expected = self::textLogits($model->write("{$this->dir}/whole"), 'cat')->toArray();
        foreach (array_chunk($model->tensors, 11, preserve_keys: true) as $part => $tensors) {
            $model->tensors = $tensors;
            $model->keys = ['split.no' => $part, 'split.count' => 2] + ($part === 0 ? $model->keys : []);
            $model->write(sprintf('%s/a-%05d-of-00002.gguf', $this->dir, $part + 1));
        }
        self::assertSame($expected, self::textLogits("{$this->dir}/a-00001-of-00002.gguf", 'cat')->toArray());
        $load = fn(int $part) => fn() => TextGenerator::load($this->dir, file: "a-0000{$part}-of-00002.gguf");
        self::assertThrows(
            FileException::class,
            'give the first, whose name must end in -00001-of-00002.gguf',
            $load(2),
        );
        unlink("{$this->dir}/a-00002-of-00002.gguf");
        self::assertThrows(FileException::class, 'a-00002-of-00002.gguf: No such file', $load(1));
    }

    public static function refusals(): array
    {
        $key = static fn(string $key, mixed $value, string $message) => [[$key => $value], [], $message];
        $tensor = static fn(string $name, ?array $entry, string $message) => [[], [$name => $entry], $message];
        return [
            $key(
                'general.architecture',
                'phi3',
                "architecture 'phi3' in its general.* keys is not supported; it may be gemma3",
            ),
            $key('general.type', 'adapter', "type 'adapter'"),
            $key('general.sampling.penalty_repeat', 1.5, 'penalty_repeat 1.5'),
            $key('llama.block_count', null, 'there is no block_count in its llama.* keys'),
            $key('llama.block_count', 1, "the tensor 'blk.1.attn_norm.weight' is not supported"),
            $key('llama.block_count', 2_000_000_000, "no tensor 'blk.2.attn_q.weight'"),
            $key(
                'llama.embedding_length',
                1 << 30,
                "'token_embd.weight' is Q8_0 of shape [298, 32], and the metadata asks",
            ),
            $key('llama.attention.head_count', [4, 4], 'head_count in its llama.* keys'),
            $key('llama.attention.head_count_kv', 3, '4 cannot be shared by 3 heads'),
            $key('llama.attention.clamp_kqv', 8.0, 'attention.clamp_kqv 8.0'),
            $key('llama.expert_count', 8, 'expert_count 8'),
            $key('llama.rope.freq_base', NAN, 'llama.rope.freq_base must be a finite number, not NAN'),
            $key('llama.rope.dimension_count', 4, 'rope.dimension_count 4'),
            $key('llama.rope.scaling.type', 'yarn', "rope.scaling.type 'yarn'"),
            $key('llama.vocab_size', 7, 'vocab_size 7'),
            $key('tokenizer.ggml.model', 'bert', "tokenizer.ggml.model, 'bert', is not supported"),
            $key('tokenizer.ggml.model', 'gpt2', 'it has no tokenizer.ggml.pre'),
            $key('tokenizer.ggml.scores', [0.0], 'scores, a list of 1 numbers, is not supported'),
            $key('tokenizer.ggml.eos_token_id', 298, 'eos_token_id, 298, is not supported'),
            $key('tokenizer.ggml.lowercase', true, 'tokenizer.ggml.lowercase is not supported'),
            $tensor('blk.0.ffn_up.weight', ['Q2_K', [1, 256]], 'its type, Q2_K, is not supported'),
            $tensor('blk.0.ffn_up.weight', null, "no tensor 'blk.0.ffn_up.weight'"),
            $tensor('blk.1.attn_k.bias', ['F32', [16]], "the tensor 'blk.1.attn_k.bias' is not supported"),
            $tensor('output_norm.weight', ['Q8_0', [32]], "'output_norm.weight' is Q8_0"),
            $tensor('rope_freqs.weight', ['F32', [3]], "'rope_freqs.weight' is float32 of shape [3]"),
        ];
    }

    /** @dataProvider refusals */
    public function testWhatIsNotSupportedIsRefusedByName(array $keys, array $tensors, string $message): void
    {
        $model = new SeededGguf('llama', 'spm', ['Q8_0']);
        $model->keys = array_filter(array_replace($model->keys, $keys), static fn($value) => $value !== null);
        $model->tensors = array_filter(array_replace($model->tensors, $tensors));
        $file = $model->write("{$this->dir}/model.gguf");
        self::assertThrows(FileException::class, $message, static fn() => TextGenerator::load($file));
    }

    public function testSizesThatContradictTheTensorsAreRefusedBeforeAnyIsRead(): void
    {
        $file = "{$this->dir}/model.gguf";
        foreach ([
            ['feed_forward_length',     96, "'blk.0.ffn_gate.weight' is Q8_0 of shape [64, 32]"],
            ['attention.head_count_kv', 4,  'the metadata asks for [32, 32]'],
            ['block_count',             1,  'the block_count is 1'],
            ['block_count',             3,  "no tensor 'blk.2.attn_q.weight'"],
        ] as [$key, $value, $message]) {
            $model = new SeededGguf('llama', 'spm', ['Q8_0']);
            $model->keys["llama.{$key}"] = $value;
            $model->write($file);
            Engine::resetPeakMemoryStats();
            $before = Engine::stats()['peakBytes'];
            self::assertThrows(FileException::class, $message, static fn() => TextGenerator::load($file));
            self::assertSame($before, Engine::stats()['peakBytes']);
        }
    }

    public function testAWrongFileIsRefusedAndALoadedModelOutlivesItsFile(): void
    {
        $file = (new SeededGguf('llama', 'spm', ['Q4_0']))->write("{$this->dir}/model.gguf");
        [$generator, $load] = [TextGenerator::load($file), static fn() => TextGenerator::load($file)];
        self::assertThrows(
            FileException::class,
            'quantize is for safetensors',
            static fn() => TextGenerator::load($file, quantize: 'q8'),
        );
        self::assertThrows(FileException::class, 'name one with file:', fn() => TextGenerator::load($this->dir));
        $expected = $load()->generate('a', 5);
        file_put_contents($file, substr(file_get_contents($file), 0, -1));
        self::assertThrows(FileException::class, 'it is truncated: the tensors should take', $load);
        file_put_contents($file, '<!DOCTYPE html>');
        self::assertThrows(FileException::class, 'not a GGUF file: it starts with "<!DOCTYPE html>"', $load);
        unlink($file);
        self::assertThrows(FileException::class, 'model.gguf: No such file', $load);
        self::assertSame($expected, $generator->generate('a', 5));
    }

    public function testTwoWorkersShareOneCopyOfTheWeights(): void
    {
        $file = (new SeededGguf('llama', 'spm', ['Q8_0'], 256))->write("{$this->dir}/model.gguf");
        // A file that has only just been written is not kept.
        usleep(30_000);
        $server = new Server($this->dir, 2);
        $copy = static fn(string $id) => preg_match(
            '~(\d+) +\S+/weights$~m',
            file_get_contents("/proc/{$id}/maps"),
            $found,
        )
                ? $found[1]
                : null;
        for (
            $tries = 0;
            $tries < 100 && in_array(null, $inodes = array_map($copy, $server->workerIds()), true);
            $tries++
        ) {
            $answers = array_map(
                Server::receive(...),
                array_map($server->send(...), array_fill(0, 2, "write.php?model={$file}")),
            );
            self::assertSame($answers, preg_grep('/^200 /', $answers));
        }
        self::assertSame([true, $inodes[0]], [$inodes[0] !== null, $inodes[1]]);
    }
}
